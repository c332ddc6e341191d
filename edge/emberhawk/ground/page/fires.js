// On the map: a symbol and an error circle for every fire, and labels for as many as fit.

import { button, element, fill } from "./dom.js";
import { label, latLng, layerAt, map } from "./map.js";
import { isOld, state } from "./state.js";
import { paint, symbol, SYMBOLS } from "./symbols.js";

const ZONE_OPENS_PX = 230; // from this width, a zone shows its fires' numbers instead of its own
const MAX_LABELS = 80;
const CIRCLES_FROM_PX = 7;

const areas = layerAt("areas", 350);
const spots = layerAt("spots", 410);
const DOUBT = {
  renderer: areas,
  color: "#c22200",
  weight: 1.5,
  fillOpacity: 0.1,
  interactive: false,
};
const ZONE = { renderer: areas, color: "#000", weight: 2, fill: false, interactive: false };
const SHAPES = Object.fromEntries(
  Object.entries(SYMBOLS).map(([k, { shape }]) => [k, new Path2D(shape)]),
);

// Leaflet's canvas has only circles, so these two hook into how it draws one.
const Spot = L.CircleMarker.extend({
  _updatePath() {
    if (!spots._drawing || this._empty()) return;
    const [pen, { status, old }] = [spots._ctx, this.options];
    const { fill, stroke, width } = paint(status, old);
    const scale = map.getZoom() < 17 ? 0.5 : 0.75;
    pen.save();
    pen.transform(scale, 0, 0, scale, this._point.x, this._point.y);
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, globalAlpha: 1 });
    pen.fill(SHAPES[status]);
    pen.stroke(SHAPES[status]);
    pen.restore();
  },
});
const ErrorCircle = L.Circle.extend({
  _empty() {
    return this._radius < CIRCLES_FROM_PX || L.Circle.prototype._empty.call(this);
  },
});

const drawn = { places: new Map(), zones: new Map(), labels: new Map() };

/** `shown` are the places that pass the filters, and `zones` those of their zones that are listed. */
export function drawFires(shown, zones, actions) {
  const looks = (place) => [place, place.open && isOld(place)];
  sync(
    drawn.places,
    [...shown].reverse().map((p) => [p.key, looks(p)]),
    (place, old) => L.layerGroup(shapesOf(place, old, actions)),
  );
  sync(
    drawn.zones,
    [...zones.keys()].map((key) => [key, [state.zones.get(key)]]),
    (zone) => L.polygon(zone.outline.map(latLng), ZONE),
  );
  drawLabels(shown, zones, actions);
}

/** Keeps each layer for as long as what it was made from stays the same. */
function sync(layers, wanted, create) {
  const inputs = new Map(wanted);
  for (const [key, { layer, from }] of layers) {
    if (inputs.get(key)?.every((input, i) => input === from[i])) continue;
    layer.remove();
    layers.delete(key);
  }
  for (const [key, from] of inputs) {
    if (!layers.has(key)) layers.set(key, { from, layer: create(...from).addTo(map) });
  }
}

function shapesOf(place, old, actions) {
  if (place.wedge)
    return [L.polygon(place.wedge.map(latLng), { ...DOUBT, dashArray: "9 6", weight: 2 })];
  if (!place.at) return [];
  const spot = new Spot(latLng(place.at), {
    renderer: spots,
    radius: 9,
    status: place.status,
    old,
  });
  spot.on("click", () => actions.select(place.key));
  return place.open
    ? [new ErrorCircle(latLng(place.at), { ...DOUBT, radius: place.errorM }), spot]
    : [spot];
}

export function drawLabels(shown, zones, actions) {
  const kept = thatFit(candidates(shown, zones));
  const create = (key, zone, lat, lng) =>
    label(
      [lat, lng],
      button("", () => (zone ? actions.openZone(key) : actions.select(key))),
    );
  sync(
    drawn.labels,
    kept.map(({ id, of, members, at }) => [id, [of.key, !!members, at.lat, at.lng]]),
    create,
  );
  for (const each of kept) {
    const pin = drawn.labels.get(each.id).layer.options.icon.options.html;
    const twin = (other) =>
      other !== each && !other.members === !each.members && other.of.number === each.of.number;
    pin.dataset.key = each.of.key;
    (each.members ? fillZonePin : fillFirePin)(pin, each, kept.some(twin) && each.of.source);
  }
}

/** `source` is given only where two aircraft's labels would read the same. */
function fillFirePin(pin, { of: place }, source) {
  const [old, text] = [isOld(place), place.wedge ? `${place.kind} ${place.number}` : place.number];
  pin.className = `pin ${place.key === state.selected ? "selected" : ""} ${place.wedge ? "bearing" : ""}`;
  fill(pin, [place.status, old, text, source], () => [
    symbol(place.status, old),
    element("b", "", text, source && element("small", "", source)),
  ]);
}

function fillZonePin(pin, { of: zone, members, side }, source) {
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
  if (selected) yield* fireLabels(selected);
  for (const place of shown) {
    const [zone, members] = [state.zones.get(place.zone), zones.get(place.zone)];
    const small =
      members && zone.key !== state.zone && zone.acrossM < ZONE_OPENS_PX * metresPerPixel;
    if (!small) yield* fireLabels(place);
    else if (members[0] === place) yield* zoneLabels(zone, members);
  }
}

function* fireLabels(place) {
  const room = [-14, -15, (place.wedge ? 80 : 26) + 11 * String(place.number).length, 15];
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
  yield { ...shared, side: "above", at: L.latLng(box.getNorth(), lng), room: [-46, -54, 46, -1] };
  yield { ...shared, side: "below", at: L.latLng(box.getSouth(), lng), room: [-46, 1, 46, 54] };
  yield { ...shared, side: "right", at: L.latLng(lat, box.getEast()), room: [1, -27, 92, 27] };
  yield { ...shared, side: "left", at: L.latLng(lat, box.getWest()), room: [-92, -27, -1, 27] };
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
    const [point, [left, top, right, bottom]] = [map.latLngToContainerPoint(each.at), each.room];
    const box = L.bounds(point.add([left, top]), point.add([right, bottom]));
    const clashes = (other) =>
      other.id === each.id ||
      other.box.overlaps(box) ||
      (each.members && other.body?.overlaps(box));
    if (view.intersects(box) && !kept.some(clashes)) kept.push({ ...each, box });
    if (kept.length === MAX_LABELS) break;
  }
  return kept;
}
