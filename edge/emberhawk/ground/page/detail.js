// One fire: its evidence, its coordinates, and the operator's mark.

import { button, byId, element, fill } from "./dom.js";
import { fillFireRow } from "./list.js";
import { captionOf, enlarge, figure } from "./pictures.js";
import { ageOf, span, state } from "./state.js";

const NOTATIONS = ["Degrees", "Minutes", "MGRS"];
const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

const drafts = new Map(); // notes that are typed and not yet saved
let failure = null;

export function setUpDetail(actions) {
  const place = () => state.places.get(state.selected);
  const verdict = () => (place().status === "again" ? null : (place().mark?.verdict ?? null));
  const save = (chosen) => saveMark(place(), chosen).then(actions.redraw);
  byId("back").onclick = () => actions.select(null);
  byId("note").oninput = ({ target }) => {
    drafts.set(state.selected, target.value);
    drawDetail();
  };
  byId("note").onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) save(verdict());
  };
  byId("save").onclick = () => save(verdict());
  for (const choice of byId("verdicts").children) {
    choice.onclick = () => save(choice.value === verdict() ? null : choice.value);
  }
}

async function saveMark(place, verdict) {
  const note = byId("note").value;
  const response = await fetch("api/marks", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ fire: place.members[0], verdict, note }),
    signal: AbortSignal.timeout(10000),
  }).catch(() => null);
  const cause = response ? await response.text() : "the ground station does not answer";
  failure = response?.ok ? null : { key: place.key, text: `NOT SAVED: ${cause}` };
}

export function drawDetail() {
  const place = state.places.get(state.selected);
  byId("overview").hidden = Boolean(place);
  byId("detail").hidden = !place;
  if (!place) return;
  fillFireRow(byId("title"), place);
  fill(byId("evidence"), place.pictures, () =>
    place.pictures.map((picture) =>
      button("", () => enlarge(picture), figure(picture, captionOf(picture))),
    ),
  );
  fill(
    byId("coordinates"),
    place.coordinates ?? place.whereabouts,
    () => place.coordinates?.map(copyable) ?? [element("p", "", place.whereabouts)],
  );
  drawMark(place);
  const facts = Object.entries(factsOf(place)).filter(([, text]) => text);
  fill(byId("facts"), facts, () =>
    facts.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]),
  );
}

function drawMark({ key, mark, status }) {
  for (const choice of byId("verdicts").children)
    choice.setAttribute("aria-pressed", choice.value === status);
  if (drafts.get(key) === (mark?.note ?? "")) drafts.delete(key);
  const note = drafts.get(key) ?? mark?.note ?? "";
  if (byId("note").value !== note) byId("note").value = note;
  const trouble =
    failure?.key === key ? failure.text : drafts.has(key) && "The note is not saved yet";
  const word = status === "again" ? `Reported again since it was marked ${mark.verdict},` : "Saved";
  byId("saved").textContent = trouble || (mark ? `${word} ${CLOCK.format(mark.time * 1000)}` : "");
  byId("saved").className = trouble || status === "again" ? "warning" : "";
}

/** navigator.clipboard is missing over plain HTTP, which is how a tablet sees this page. */
function copyable(text, index) {
  const field = element("b", "", text);
  const copy = button(
    "",
    () => {
      getSelection().selectAllChildren(field);
      copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    },
    "Copy",
  );
  return element("div", "line", element("small", "", NOTATIONS[index]), field, copy);
}

function factsOf(place) {
  const when = (moment) => {
    if (!moment) return "Unknown: the aircraft had no GPS time";
    const age = ageOf(moment) < 60 ? "" : `, ${span(ageOf(moment))} ago`;
    return `${CLOCK.format(moment.time * 1000)}${age}${moment.heard ? " (when the ground heard it)" : ""}`;
  };
  const zone = state.zones.get(place.zone);
  return {
    "First seen": when(place.first),
    "Last seen": when(place.last),
    "Last look": !place.found && "The aircraft did not find it again",
    Sensors: `${place.sensors.join(" and ")}: ${place.labels.join(", ")}, score ${place.score.toFixed(2)}`,
    Peak: place.peak || "Not measured",
    Picture: !place.pictures.length && "None has come; the radio carries none",
    Zone: zone && `Zone ${zone.number} ${zone.source}`,
    "Reported by": place.reporters,
  };
}
