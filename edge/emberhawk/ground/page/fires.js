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
const SPRITE_PX = 20;

const sprites = new Map();

/** Copying a picture is far quicker than filling and stroking thousands of shapes. */
function sprite(status, old, scale) {
  const key = `${status} ${old} ${scale}`;
  if (sprites.has(key)) return sprites.get(key);
  const density = L.Browser.retina ? 2 : 1;
  const pen = new OffscreenCanvas(SPRITE_PX * density, SPRITE_PX * density).getContext("2d");
  const [{ fill, stroke, width }, shape] = [paint(status, old), new Path2D(SYMBOLS[status].shape)];
  pen.scale(density, density);
  pen.transform(scale, 0, 0, scale, SPRITE_PX / 2, SPRITE_PX / 2);
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
  pen.fill(shape);
  pen.stroke(shape);
  return sprites.set(key, pen.canvas.transferToImageBitmap()).get(key);
}

// Leaflet's canvas has only circles, so these two hook into how it draws one.
const Spot = L.CircleMarker.extend({
  _updatePath() {
    if (!spots._drawing || this._empty()) return;
    const [{ x, y }, { status, old }] = [this._point, this.options];
    const picture = sprite(status, old, map.getZoom() < 17 ? 0.5 : 0.75);
    spots._ctx.drawImage(picture, x - SPRITE_PX / 2, y - SPRITE_PX / 2, SPRITE_PX, SPRITE_PX);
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
