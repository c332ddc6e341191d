// On the map: a symbol and an error circle for every fire, and an outline for every zone.

import { latLng, layerAt, map, sync } from "./map.js";
import { isOld, state } from "./state.js";
import { paint, SYMBOLS } from "./symbols.js";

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

const drawn = { places: new Map(), zones: new Map() };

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
