// The map itself: its background, its grid, and what it frames.

import { byId, element } from "./dom.js";

const GRID_PX = 130;
const MARGIN = { left: 86, top: 100, right: 90, bottom: 60 }; // for the controls and the labels

export const map = L.map("map", { maxZoom: 21, minZoom: 2, zoomSnap: 0.25, preferCanvas: true });
map.setView([20, 0], 2).attributionControl.setPrefix(false);
L.control.scale({ maxWidth: 160 }).addTo(map);
new ResizeObserver(() => map.invalidateSize({ animate: false })).observe(byId("map"));

export function layerAt(name, zIndex) {
  map.createPane(name).style.zIndex = zIndex;
  return L.canvas({ pane: name, padding: 0.2, tolerance: 10 });
}

let meridian = null;

/** Near the first point that the map was given, so that nothing is torn apart at 180°. */
export function latLng([lon, lat]) {
  meridian ??= lon;
  return L.latLng(lat, lon + 360 * Math.round((meridian - lon) / 360));
}

export function label(at, content, options) {
  const icon = L.divIcon({ html: content, className: "anchor", iconSize: [0, 0] });
  return L.marker(at, { icon, keyboard: false, ...options });
}

/** Keeps each layer for as long as what it was made from stays the same. */
export function sync(layers, wanted, create) {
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

// The map follows the news until the operator moves it.
let following = true;
let framed = false;
const stopFollowing = () => (following = false);
map.on("dragstart dblclick keydown", stopFollowing);
for (const event of ["wheel", "touchmove"]) {
  byId("map").addEventListener(event, stopFollowing, { passive: true });
}
map.zoomControl.getContainer().addEventListener("click", stopFollowing, true);

/** The preview's corner, in the map's pixels. Nothing is framed under it, unless it is large. */
function previewCorner() {
  const { hidden, offsetLeft, offsetTop, classList } = byId("preview");
  if (hidden || classList.contains("large")) return map.getSize();
  return L.point(offsetLeft, offsetTop);
}

const beyond = (point, corner) => point.x > corner.x && point.y > corner.y;

/** Not at an edge, nor under the news or the preview. */
function allInSight(points) {
  const view = L.bounds([30, MARGIN.top - 10], map.getSize().subtract([40, 30]));
  const corner = previewCorner().subtract([40, 10]);
  const pixels = points.map((at) => map.latLngToContainerPoint(at));
  return pixels.every((pixel) => view.contains(pixel) && !beyond(pixel, corner));
}

/** Beside the preview or above it, whichever is closer up, if it would hide a point. */
function fit(points, maxZoom) {
  const bounds = L.latLngBounds(points);
  const corner = previewCorner().subtract([MARGIN.right, 20]);
  const taken = map.getSize().subtract(corner);
  const whole = framing(bounds, [MARGIN.right, MARGIN.bottom], maxZoom);
  const beside = framing(bounds, [taken.x, MARGIN.bottom], maxZoom);
  const above = framing(bounds, [MARGIN.right, taken.y], maxZoom);
  const limit = whole.origin.add(corner);
  const hides = points.map((at) => map.project(at, whole.zoom)).some((p) => beyond(p, limit));
  const { centre, zoom } = !hides ? whole : beside.zoom > above.zoom ? beside : above;
  map.setView(centre, zoom, { animate: false });
}

/** The view that holds `bounds`, with `margin` pixels free at its right and its bottom. */
function framing(bounds, margin, maxZoom) {
  const [before, after] = [L.point(MARGIN.left, MARGIN.top), L.point(margin)];
  const most = map.getSize().subtract([20, 20]); // a phone may have no room for the margins
  const padding = L.bounds(before.add(after), most).min;
  const zoom = Math.min(map.getBoundsZoom(bounds, false, padding), maxZoom);
  const ends = [bounds.getNorthWest(), bounds.getSouthEast()].map((at) => map.project(at, zoom));
  const middle = L.bounds(ends).getCenter().add(after.subtract(before).divideBy(2));
  const origin = middle.subtract(map.getSize().divideBy(2));
  return { zoom, origin, centre: map.unproject(middle, zoom) };
}

export function frameAll(pointsOf, asked = false) {
  following ||= asked;
  const points = following ? pointsOf().map(latLng) : [];
  if (!points.length) return;
  if (asked || !framed || !allInSight(points)) fit(points, 18);
  framed = true;
}

export function goTo(points) {
  stopFollowing();
  fit(points.map(latLng), Math.max(map.getZoom(), 19));
}

export function reveal(point) {
  stopFollowing();
  map.setView(latLng(point), Math.max(map.getZoom(), 17), { animate: false });
}

export async function addTiles() {
  const tiles = await (await fetch("api/tiles")).json();
  if (!tiles) return;
  const [least, most] = tiles.zooms;
  const attribution = element("span", "", tiles.credit).innerHTML;
  const zooms = { minZoom: least - 2, minNativeZoom: least, maxNativeZoom: most, maxZoom: 21 };
  L.tileLayer(tiles.url, { attribution, ...zooms }).addTo(map);
  if (tiles.bounds && !framed) {
    map.fitBounds([tiles.bounds.slice(0, 2), tiles.bounds.slice(2)].map(latLng), {
      animate: false,
    });
  }
}

const grid = L.layerGroup().addTo(map);
const GRID_LINE = { renderer: layerAt("grid", 330), color: "#0003", weight: 1, interactive: false };

function roundValues(low, high, pixels) {
  const least = ((high - low) * GRID_PX) / pixels;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= least);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, i) => [(first + i) * step, digits]);
}

function drawGrid() {
  const [view, size] = [map.getBounds(), map.getSize()];
  const [west, south, east, north] = view.toBBoxString().split(",").map(Number);
  const line = (from, to, side, degrees, digits) => {
    L.polyline([from, to], GRID_LINE).addTo(grid);
    const text = element("span", `degrees ${side}`, `${degrees.toFixed(digits)}°`);
    label(from, text, { interactive: false, pane: "grid" }).addTo(grid);
  };
  grid.clearLayers();
  for (const [lat, digits] of roundValues(south, north, size.y)) {
    line([lat, west], [lat, east], "west", lat, digits);
  }
  for (const [lon, digits] of roundValues(west, east, size.x)) {
    line([north, lon], [south, lon], "north", L.Util.wrapNum(lon, [-180, 180]), digits);
  }
}

map.on("moveend", drawGrid);
drawGrid();
