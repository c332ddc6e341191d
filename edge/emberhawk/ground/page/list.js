// The ranked list, its filters, and its zones.

import { arrange, button, byId, element, fill } from "./dom.js";
import { ageOf, byRank, isOld, span, state } from "./state.js";
import { symbol } from "./symbols.js";

const GROUP_OVER = 20;
const PAGE = 60;
const STATUS_FILTERS = {
  open: (place) => place.open,
  unchecked: (place) => place.status === "unchecked" || place.status === "again",
  confirmed: (place) => place.status === "confirmed",
  closed: (place) => !place.open,
  all: () => true,
};
const KINDS = { Fire: "fire", Smoke: "smoke", Hotspot: "hotspot" };
const LEGEND = {
  again: "Seen again",
  unchecked: "Unchecked",
  confirmed: "Confirmed",
  unseen: "Not found again",
};

let rows = PAGE;

export function setUpList(actions) {
  byId("filters").oninput = () => {
    rows = PAGE;
    actions.redraw();
  };
  byId("more").onclick = () => {
    rows += 4 * PAGE;
    actions.redraw();
  };
  byId("leave-zone").onclick = () => actions.openZone(null);
  const entries = Object.entries(LEGEND).map(([status, text]) =>
    element("span", "", symbol(status), text),
  );
  entries.push(element("span", "", symbol("unchecked", true), "Hollow: old"));
  byId("legend").append(...entries, element("span", "", element("i", "examined"), "Examined"));
}

/** The places that pass the filters, the most urgent first; and when there are many, their zones. */
export function filtered() {
  const [passes, kind, age] = [
    STATUS_FILTERS[byId("status").value],
    byId("kind").value,
    +byId("age").value,
  ];
  const search = byId("search").value.trim().toLowerCase();
  const wanted = /^(?:fire|smoke|hotspot)?\s*(\d+)$/.exec(search)?.[1];
  const matches = (place) =>
    wanted
      ? place.members.some(([, , number]) => number === +wanted)
      : `${place.reporters} ${place.mark?.note ?? ""}`.toLowerCase().includes(search);
  const shown = [...state.places.values()]
    .filter(
      (place) => passes(place) && (!kind || place.kind === kind) && (!search || matches(place)),
    )
    .filter((place) => !place.last || ageOf(place.last) <= age)
    .sort(byRank);
  const zones = new Map();
  for (const place of shown) {
    if (!place.zone || (shown.length <= GROUP_OVER && place.zone !== state.zone)) continue;
    if (!zones.has(place.zone)) zones.set(place.zone, []);
    zones.get(place.zone).push(place);
  }
  return { shown, zones };
}

export function drawList(shown, zones, actions) {
  const zone = state.zones.get(state.zone);
  const listed = zone
    ? shown.filter((place) => place.zone === zone.key)
    : shown.filter((place) => (zones.get(place.zone)?.[0] ?? place) === place);
  const keys = listed
    .slice(0, rows)
    .map((p) => (!zone && zones.has(p.zone) ? `zone ${p.zone}` : `fire ${p.key}`));
  const open = (key) => (key.startsWith("zone") ? actions.openZone : actions.pick)(key.slice(5));
  for (const row of arrange(byId("list"), keys, (key) => button("row", () => open(key)))) {
    const key = row.dataset.key.slice(5);
    if (row.dataset.key.startsWith("zone")) fillZoneRow(row, state.zones.get(key), zones.get(key));
    else fillFireRow(row, state.places.get(key));
  }
  byId("more").hidden = listed.length <= rows;
  byId("more").textContent = `${listed.length - rows} more`;
  byId("leave-zone").hidden = !zone;
  if (zone) fill(byId("leave-zone"), zone.key, () => [`← Zone ${zone.number} ${zone.source}`]);
  drawCounts(shown, zones);
}

function drawCounts(shown, zones) {
  const open = [...state.places.values()].filter((place) => place.open).length;
  const closed = state.places.size - open;
  const hidden = open - shown.filter((place) => place.open).length;
  const notes = [zones.size && counted(zones.size, "zone"), closed && `${closed} closed`].filter(
    Boolean,
  );
  fill(byId("counts"), [open, hidden, notes], () => [
    `${open} open`,
    element("small", "", notes.join(" · ")),
    hidden > 0 && element("mark", "", `${hidden} filtered out`),
  ]);
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function ageText({ last }) {
  if (!last) return "time unknown";
  return `${last.heard ? "heard " : ""}${ageOf(last) < 60 ? "just now" : `${span(ageOf(last))} ago`}`;
}

export function fillFireRow(row, place) {
  const where = place.wedge ? "Bearing only" : place.whereabouts;
  const facts = [place.statusText, where, place.mark?.note].filter(Boolean).join(" · ");
  fillRow(row, `${place.kind} ${place.number}`, place, facts, place);
}

function fillZoneRow(row, zone, members) {
  const kinds = Object.entries(KINDS).flatMap(([kind, noun]) => {
    const count = members.filter((place) => place.kind === kind).length;
    return count ? [counted(count, noun)] : [];
  });
  const first = members.filter((place) => place.status === members[0].status).length;
  const facts = `${kinds.join(", ")} · ${first} ${members[0].statusText.toLowerCase()}`;
  const hottest = members.reduce((a, b) => (b.rank[3] < a.rank[3] ? b : a));
  const latest = members.reduce((a, b) => ((b.last?.time ?? 0) > (a.last?.time ?? 0) ? b : a));
  const top = {
    source: `${zone.source} · ${zone.acrossM} m across`,
    status: members[0].status,
    peak: hottest.peak,
  };
  fillRow(row, `Zone ${zone.number}`, top, facts, latest);
  row.classList.add("zone");
}

function fillRow(row, name, { source, status, peak }, facts, latest) {
  const [old, age] = [isOld(latest), ageText(latest)];
  row.classList.toggle("old", old);
  fill(row, [name, source, status, peak, facts, old, age], () => [
    symbol(status, old),
    element("span", "name", element("b", "", name), " ", element("small", "", source)),
    element("b", "peak", peak),
    element("span", "facts", facts),
    element("span", "age", age),
  ]);
}
