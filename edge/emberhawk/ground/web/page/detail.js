// One fire: its evidence, its coordinates, and the history of its marks.

import { navigate, view } from "./address.js";
import { button, byId, element, fill, showText, typedById } from "./dom.js";
import { draftOf, keepDraft, saveTrouble, sendMark } from "./outbox.js";
import { captionOf, enlarge, figure } from "./pictures.js";
import { fillFireRow } from "./rows.js";
import { placeHolding, state } from "./state.js";
import { askJson, causeOf } from "./station.js";
import { ago, clock, zoneName } from "./words.js";

const NOTATIONS = ["Degrees", "Minutes", "MGRS"];
const COPIED_MS = 1500;

const note = typedById("note", HTMLTextAreaElement);
const verdictButtons = [...byId("verdicts").querySelectorAll("button")];
/** @type {{ fire: string, version: string, pictures: Picture[], trouble: string }} */
let evidence = { fire: "", version: "", pictures: [], trouble: "" };
let loading = false;

/** @param {() => void} redraw */
export function setUpDetail(redraw) {
  const save = (/** @type {string | null} */ verdict, /** @type {string} */ action) => {
    const place = placeHolding(view.fire);
    if (!place || !(verdict || draftOf(place).trim())) return;
    sendMark(place, verdict, action).then(redraw);
    drawDetail();
  };
  byId("back").onclick = () => navigate({ fire: "" });
  note.oninput = () => {
    const place = placeHolding(view.fire);
    if (place) keepDraft(place, note.value);
    drawDetail();
  };
  note.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    save(null, "A note");
  };
  byId("save").onclick = () => save(null, "A note");
  for (const choice of verdictButtons)
    choice.onclick = () => save(choice.value, choice.textContent);
}

export function drawDetail() {
  const place = placeHolding(view.fire);
  byId("overview").hidden = Boolean(place);
  byId("detail").hidden = !place;
  if (!place) return;
  fillFireRow(byId("title"), place);
  showText("doubt", place.doubt);
  drawEvidence(place);
  fill(
    byId("coordinates"),
    place.coordinates ?? place.whereabouts,
    () => place.coordinates?.map(copyable) ?? [element("p", "", place.whereabouts)],
  );
  drawMarking(place);
  drawHistory(place.history ?? []);
  const facts = Object.entries(factsOf(place)).filter(([, text]) => text);
  fill(byId("facts"), facts, () =>
    facts.flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]),
  );
}

/** @param {Place} place */
function drawEvidence(place) {
  loadEvidence(place);
  const { pictures, trouble } =
    evidence.fire === place.key ? evidence : { pictures: [], trouble: "…" };
  const several = new Set(pictures.map(({ vehicle }) => vehicle)).size > 1;
  const caption = (/** @type {Picture} */ picture) =>
    `${several ? `${picture.vehicle} ` : ""}${captionOf(picture)}`;
  fill(byId("evidence"), [pictures, trouble], () =>
    pictures.length
      ? pictures.map((each) => button("", () => enlarge(each), figure(each, caption(each))))
      : [element("p", "", trouble || "No picture has come.")],
  );
}

/** @param {Place} place */
async function loadEvidence(place) {
  const { run, picturesHeard, job } = state.header;
  const version = `${run} ${picturesHeard} ${place.seen.length}`;
  if (loading || (evidence.fire === place.key && evidence.version === version)) return;
  loading = true;
  const [vehicle, incident, id] = place.seen[0].key;
  const loaded = { fire: place.key, version, pictures: [], trouble: "" };
  evidence = await askJson("api/pictures", { job: job.id, vehicle, incident, id }).then(
    (pictures) => ({ ...loaded, pictures }),
    (error) => ({ ...loaded, trouble: `No picture: ${causeOf(error)}` }),
  );
  loading = false;
  drawDetail();
}

/** @param {Place} place */
function drawMarking(place) {
  for (const choice of verdictButtons) {
    if (choice.value === "undo") choice.disabled = !place.judged;
    else choice.ariaPressed = `${choice.value === place.status}`;
  }
  byId("clipped").hidden = !place.clipped;
  if (note.value !== draftOf(place)) note.value = draftOf(place);
  const trouble = saveTrouble(place);
  const latest = place.history?.at(-1);
  fill(byId("saved"), [trouble, latest?.id], () => [
    trouble || (latest && `Saved ${clock(latest.time)}`),
  ]);
  byId("saved").className = trouble ? "warning" : "";
}

/** @param {Mark[]} marks */
function drawHistory(marks) {
  const line = (/** @type {Mark} */ mark) =>
    element(
      "li",
      "",
      element("b", "", mark.action),
      element("small", "", ` ${clock(mark.time)}, on ${mark.about}`),
      mark.note && element("p", "", mark.note),
    );
  fill(byId("history"), marks, () => marks.map(line).reverse());
}

/**
 * navigator.clipboard is missing over plain HTTP, which is how a tablet sees this page.
 * @param {string} text
 * @param {number} index
 */
function copyable(text, index) {
  const field = element("b", "", text);
  const copyField = () => {
    getSelection()?.selectAllChildren(field);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => copy.replaceChildren("Copy"), COPIED_MS);
  };
  const copy = button("", copyField, "Copy");
  return element("div", "line", element("small", "", NOTATIONS[index]), field, copy);
}

/** @param {Moment} [moment] */
function when(moment) {
  if (!moment) return "Unknown: the aircraft had no GPS time";
  const source = moment.heard ? " (when the ground heard it)" : "";
  return `${clock(moment.time)}, ${ago(moment.time)}${source}`;
}

/** @param {Place} place */
function factsOf(place) {
  const zone = state.zones.get(place.zone ?? "");
  const { highest } = place;
  return {
    ...place.facts,
    Latest: place.reading ?? "No temperature",
    Highest: highest && `${highest.text}${highest.time ? `, ${ago(highest.time)}` : ""}`,
    "First seen": when(place.first),
    "Last seen": when(place.last),
    "Last look": place.missed && "The aircraft did not find it again",
    Sensors: place.signs,
    Zone: zone && zoneName(zone),
  };
}
