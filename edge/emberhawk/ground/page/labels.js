// On the map: labels for as many fires and zones as fit, the most urgent first.

import { button, element, fill } from "./dom.js";
import { label, latLng, map, sync } from "./map.js";
import { isOld, state } from "./state.js";
import { symbol } from "./symbols.js";

const ZONE_OPENS_PX = 230; // from this width, a zone shows its fires' numbers instead of its own
const MAX_LABELS = 80;
const BEFORE_ZONES = 10; // a zone's label can move aside, and that of a lone flame cannot
const NAME_PX = -60; // from an aircraft to the middle of its name

const drawn = new Map();

export function drawLabels(shown, zones, actions) {
  const kept = thatFit(thatFit(candidates(shown, zones)).map(withSource));
  const create = (key, zone, lat, lng) =>
    label(
      [lat, lng],
      button("", () => (zone ? actions.openZone(key) : actions.select(key))),
    );
  sync(
    drawn,
    kept.map(({ id, of, members, at }) => [id, [of.key, !!members, at.lat, at.lng]]),
    create,
  );
  for (const each of kept) {
    const pin = drawn.get(each.id).layer.options.icon.options.html;
    pin.dataset.key = each.of.key;
    (each.members ? fillZonePin : fillFirePin)(pin, each);
  }
}

/** Where two aircraft's labels would read the same, each names its own, and needs more room. */
function withSource(each, _, all) {
  const twin = (other) =>
    other !== each && !other.members === !each.members && other.of.number === each.of.number;
  if (!all.some(twin)) return each;
  const [{ source }, [left, top, right, bottom]] = [each.of, each.room];
  const wider = each.members ? 0 : 8 * source.length;
  return { ...each, source, room: [left, top, right + wider, bottom] };
}

/** Hotspots come in hundreds, so only flame and smoke are spelt out. */
function pinText({ kind, number, wedge }) {
  if (wedge) return `${kind} ${number} bearing`;
  return kind === "Hotspot" ? `${number}` : `${kind} ${number}`;
}

function fillFirePin(pin, { of: place, source }) {
  const [old, text] = [isOld(place), pinText(place)];
  pin.className = `pin ${place.key === state.selected ? "selected" : ""} ${place.wedge ? "bearing" : ""}`;
  pin.classList.toggle("old", old);
  fill(pin, [place.status, old, text, source], () => [
    symbol(place.status, old),
    element("b", "", text, source && element("small", "", source)),
  ]);
}

function fillZonePin(pin, { of: zone, members, side, source }) {
  const [{ status }, old] = [members[0], members.every(isOld)];
  pin.className = `zone-pin ${side}`;
  fill(pin, [status, old, members.length, source], () => [
    `Zone ${zone.number}`,
    source && element("small", "", source),
    element("span", "", symbol(status, old), `× ${members.length}`),
  ]);
}

/** The selected fire first, and then in order of urgency. `room` is in pixels round `at`. */
function* candidates(shown, zones) {
  const metresPerPixel = map.distance(
    map.containerPointToLatLng([0, 0]),
    map.containerPointToLatLng([1, 0]),
  );
  const selected = state.places.get(state.selected);
  const obstacles = zones.size ? obstaclesOf(shown, zones) : [];
  if (selected) yield* fireLabels(selected);
  const lone = shown.filter(({ kind, zone }) => kind !== "Hotspot" && !zones.has(zone));
  for (const place of lone.slice(0, BEFORE_ZONES)) yield* fireLabels(place);
  for (const place of shown) {
    const [zone, members] = [state.zones.get(place.zone), zones.get(place.zone)];
    const small =
      members && zone.key !== state.zone && zone.acrossM < ZONE_OPENS_PX * metresPerPixel;
    if (!small) yield* fireLabels(place);
    else if (members[0] === place) yield* clearestFirst(zoneLabels(zone, members), obstacles);
  }
}

function* fireLabels(place) {
  const room = [-14, -15, 26 + 11 * pinText(place).length, 15];
  if (place.at || place.wedge)
    yield { id: `fire ${place.key}`, of: place, at: anchorOf(place), room };
}

/** A place for the label on each side. Once it has one, no other label may cover the zone. */
function* zoneLabels(zone, members) {
  const box = L.latLngBounds(zone.outline.map(latLng));
  const corners = [box.getNorthWest(), box.getSouthEast()].map((c) =>
    map.latLngToContainerPoint(c),
  );
  const shared = { id: `zone ${zone.key}`, of: zone, members, body: L.bounds(corners) };
  const { lat, lng } = box.getCenter();
  yield { ...shared, side: "above", at: L.latLng(box.getNorth(), lng), room: [-46, -58, 46, -1] };
  yield { ...shared, side: "below", at: L.latLng(box.getSouth(), lng), room: [-46, 1, 46, 58] };
  yield { ...shared, side: "right", at: L.latLng(lat, box.getEast()), room: [1, -25, 98, 25] };
  yield { ...shared, side: "left", at: L.latLng(lat, box.getWest()), room: [-98, -25, -1, 25] };
}

/** What a zone's label should not cover: above all an aircraft, or a fire that is in no zone. */
function obstaclesOf(shown, zones) {
  const obstacle = (at, cost, shift = 0) => {
    const { x, y } = map.latLngToContainerPoint(latLng(at));
    return { x: x + shift, y, cost };
  };
  const placed = ({ at }) => at;
  const fires = shown.filter(placed).map(({ at, zone }) => obstacle(at, zones.has(zone) ? 1 : 20));
  const aircraft = Object.values(state.header.aircraft).filter(placed);
  return [...fires, ...aircraft.flatMap(({ at }) => [obstacle(at, 50), obstacle(at, 50, NAME_PX)])];
}

function clearestFirst(labels, obstacles) {
  const costOf = (each) => {
    const { min, max } = boxOf(each).pad(0.12);
    let sum = 0;
    for (const { x, y, cost } of obstacles) {
      if (x > min.x && x < max.x && y > min.y && y < max.y) sum += cost;
    }
    return sum;
  };
  return [...labels].map((l) => ({ ...l, cost: costOf(l) })).sort((a, b) => a.cost - b.cost);
}

function boxOf({ at, room: [left, top, right, bottom] }) {
  const point = map.latLngToContainerPoint(at);
  return L.bounds(point.add([left, top]), point.add([right, bottom]));
}

/** A wedge is labelled a little way along, since its tip is where the aircraft was. */
function anchorOf({ at, wedge }) {
  if (at) return latLng(at);
  const [tip, left, right] = [wedge[0], wedge[1], wedge.at(-2)].map((p) => map.project(latLng(p)));
  const along = left.add(right).divideBy(2).subtract(tip);
  return map.unproject(tip.add(along.multiplyBy(Math.min(90 / along.distanceTo([0, 0]), 0.5))));
}

function thatFit(labels) {
  const view = L.bounds([0, 0], map.getSize());
  const kept = [];
  for (const each of labels) {
    const box = boxOf(each);
    const clashes = (other) =>
      other.id === each.id ||
      other.box.overlaps(box) ||
      (each.members && other.body?.overlaps(box));
    if (view.intersects(box) && !kept.some(clashes)) kept.push({ ...each, box });
    if (kept.length === MAX_LABELS) break;
  }
  return kept;
}
