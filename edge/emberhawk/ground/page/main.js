import { drawDetail, setUpDetail } from "./detail.js";
import { byId } from "./dom.js";
import { drawFires } from "./fires.js";
import { drawFleet } from "./fleet.js";
import { drawAircraft, drawLegs } from "./flights.js";
import { drawLabels } from "./labels.js";
import { drawList, filtered, setUpList } from "./list.js";
import { addTiles, frameAll, goTo, map, reveal } from "./map.js";
import { setUpSound, sound } from "./sound.js";
import { follow, state, successor } from "./state.js";

const NEWS_MS = 20000;

let view = filtered();
let news = [];
let drawnAt = 0;
let labelsDue = false;

const actions = {
  redraw,
  select(key) {
    state.selected = key;
    news = news.filter((each) => each.key !== key);
    redraw();
  },
  pick(key) {
    const { at, wedge } = state.places.get(key);
    actions.select(key);
    if (at) reveal(at);
    else if (wedge) goTo(wedge);
  },
  openZone(key) {
    Object.assign(state, { zone: key, selected: null });
    redraw();
    if (key) goTo(state.zones.get(key).outline);
    else frameAll(everything, true);
  },
};

function redraw() {
  view = filtered();
  draw();
}

function draw() {
  drawnAt = performance.now();
  drawList(view.shown, view.zones, actions);
  drawDetail();
  drawNews();
  drawFires(view.shown, view.zones, actions);
  relabel();
}

/** Once, however often one update asks for it. */
function relabel() {
  if (labelsDue) return;
  labelsDue = true;
  queueMicrotask(() => {
    labelsDue = false;
    drawLabels(view.shown, view.zones, actions);
  });
}

function everything() {
  const fires = view.shown.flatMap(({ at, wedge }) => (at ? [at] : (wedge?.slice(0, 1) ?? [])));
  const aircraft = Object.values(state.header.aircraft).flatMap(({ at }) => (at ? [at] : []));
  const points = [...fires, ...aircraft];
  return points.length ? points : [...state.legs.values()].flatMap((leg) => leg.path);
}

/** News is a place that is open and was not before, whatever the filters say. */
function noteNews(changed) {
  const heirs = new Set();
  for (const [key, before] of changed) {
    const heir = before && !state.places.has(key) && successor(before);
    if (heir) heirs.add(heir.key);
    if (heir && key === state.selected) state.selected = heir.key;
  }
  for (const [key, before] of changed) {
    const place = state.places.get(key);
    const again = place?.status === "again" && before?.status !== "again";
    const revived = before?.status === "retracted" && !place?.mark;
    if (!place?.open || !(again || revived || (!before && !heirs.has(key)))) continue;
    news.push({ key, until: Date.now() + NEWS_MS });
    sound("fire");
  }
}

/** The latest of the gravest kind, so that a stream of hotspots cannot bury a flame. */
function headline() {
  const places = news.map(({ key }) => state.places.get(key)).reverse();
  return places.sort((a, b) => a.rank[0] - b.rank[0] || a.rank[1] - b.rank[1])[0];
}

function drawNews() {
  news = news.filter(({ key, until }) => until > Date.now() && state.places.get(key)?.open);
  const place = headline();
  byId("news").hidden = !place;
  if (!place) return;
  const more = news.length > 1 ? ` and ${news.length - 1} more` : "";
  const word = place.status === "again" ? "SEEN AGAIN" : "NEW";
  byId("news").textContent = `${word}: ${place.kind} ${place.number} ${place.source}${more}`;
}

function drawLive() {
  drawFleet();
  drawAircraft();
}

setUpSound();
setUpList(actions);
setUpDetail(actions);
byId("fit").onclick = () => frameAll(everything, true);
byId("news").onclick = () => actions.pick(headline().key);
byId("preview").lastElementChild.onclick = () => byId("preview").classList.toggle("large");
byId("downloads").lastElementChild.onclick = () => byId("downloads").removeAttribute("open");
map.on("moveend", relabel);
addTiles();

follow((changed) => {
  if (!changed.first) noteNews(changed.places);
  const firesChanged = changed.first || changed.places.size || changed.zones.size;
  if (firesChanged) view = filtered();
  drawLive();
  frameAll(everything);
  drawLegs(changed.legs.keys());
  if (firesChanged) draw();
});

// Ages grow, and the station may fall silent, without any news.
setInterval(() => {
  drawLive();
  if (state.header.run && performance.now() - drawnAt > 900) redraw();
}, 1000);
