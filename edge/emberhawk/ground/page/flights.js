// On the map: each aircraft, its path, what it is looking at, and the ground it has examined.

import { element, fill, svg } from "./dom.js";
import { label, latLng, layerAt, map } from "./map.js";
import { isOffline, state } from "./state.js";

const BLUE = "#004ab0";
const STILL = { interactive: false };
// The pane is translucent and its polygons are not, so that overlaps are no darker.
const COVERED = {
  renderer: layerAt("covered", 310),
  stroke: false,
  fillColor: "#4da3e8",
  fillOpacity: 1,
};
const PATH = { renderer: layerAt("paths", 340), color: BLUE, weight: 2 };
const FOOTPRINT = {
  renderer: L.svg({ pane: "paths" }),
  color: BLUE,
  weight: 2,
  dashArray: "6 5",
  fill: false,
};

const legs = new Map();
const aircraft = new Map();

export function drawLegs(keys) {
  for (const key of keys) {
    legs.get(key)?.remove();
    const leg = state.legs.get(key);
    if (!leg) continue;
    const areas = leg.areas.map((rings) => rings.map((ring) => ring.map(latLng)));
    const shapes = [
      L.polygon(areas, { ...COVERED, ...STILL }),
      L.polyline(leg.path.map(latLng), { ...PATH, ...STILL }),
    ];
    legs.set(key, L.layerGroup(shapes).addTo(map));
  }
}

export function drawAircraft() {
  for (const [key, drawn] of aircraft) {
    if (state.header.aircraft[key]?.at) continue;
    drawn.layers.remove();
    aircraft.delete(key);
  }
  for (const [key, flyer] of Object.entries(state.header.aircraft)) {
    if (!flyer.at) continue;
    if (!aircraft.has(key)) aircraft.set(key, create(flyer));
    update(aircraft.get(key), flyer);
  }
}

function create(flyer) {
  const icon = element("div", "");
  const marker = label(latLng(flyer.at), icon, { ...STILL, zIndexOffset: -2000 });
  const footprints = L.polygon([], { ...FOOTPRINT, ...STILL });
  return { icon, marker, footprints, layers: L.layerGroup([marker, footprints]).addTo(map) };
}

function update({ icon, marker, footprints }, flyer) {
  const health = isOffline() ? "lost" : flyer.health;
  const word = { lost: "LOST", blind: "BLIND" }[health] ?? (flyer.placed ? "" : "NO GPS");
  const heading = flyer.heading === null ? null : Math.round(flyer.heading);
  icon.className = `aircraft ${word ? "troubled" : ""}`;
  fill(icon, [flyer.name, word, heading], () => {
    const d = heading === null ? "M0-9 9 0 0 9-9 0Z" : "M0-14 11 12 0 6-11 12Z";
    const arrow = svg("path", { d, transform: `rotate(${heading ?? 0})` });
    return [
      svg("svg", { viewBox: "-18 -18 36 36" }, arrow),
      element("span", "", `${flyer.name} ${word}`),
    ];
  });
  marker.setLatLng(latLng(flyer.at));
  footprints.setLatLngs(
    health === "lost" ? [] : flyer.footprints.map((ring) => [ring.map(latLng)]),
  );
}
