// Marks and notes that are not saved yet. They outlive a reload, until the crew settles them.

import { navigate, view } from "./address.js";
import { placeHolding, state } from "./state.js";
import { ask, causeOf } from "./station.js";
import { nameOf } from "./words.js";

const DRAFT = "emberhawk draft ";
const MARK = "emberhawk mark ";
const REMEMBERED_IDS = 10;

/**
 * @typedef {{ fire: string, job: number, name: string }} Subject
 * @typedef {Subject & { text: string }} Draft
 * @typedef {{ id: string, verdict: string | null, note: string }} MarkRequest
 * @typedef {Subject & { action: string, cause: string, request: MarkRequest }} Unsaved
 */

/** @type {Set<string>} */
const sending = new Set();
/** @type {string[]} This page's last marks, which the station may not have shown back yet. */
let lastIds = [];

/** @param {string} prefix */
function stored(prefix) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  return keys.sort().map((key) => JSON.parse(localStorage.getItem(key) ?? "null"));
}

/**
 * @param {Place} place
 * @returns {Subject}
 */
const subjectOf = (place) => ({ fire: place.key, job: state.header.job.id, name: nameOf(place) });

/**
 * What is unsaved follows its fire into the place that it joins or merges with.
 * @param {string} prefix
 * @param {Place} place
 */
function storedFor(prefix, place) {
  return stored(prefix).filter(({ fire }) => placeHolding(fire)?.key === place.key);
}

/** @param {Place} place */
export function draftOf(place) {
  const texts = storedFor(DRAFT, place).map(({ text }) => text);
  return texts.join("\n");
}

/**
 * @param {Place} place
 * @param {string} text
 */
export function keepDraft(place, text) {
  for (const { fire } of storedFor(DRAFT, place)) localStorage.removeItem(DRAFT + fire);
  if (text) localStorage.setItem(DRAFT + place.key, JSON.stringify({ ...subjectOf(place), text }));
}

/**
 * Sends a verdict with the typed note, about the place as it is shown now.
 * @param {Place} place
 * @param {string | null} verdict
 * @param {string} action What the crew calls it.
 */
export function sendMark(place, verdict, action) {
  // crypto.randomUUID is missing over plain HTTP, which is how a tablet sees this page.
  const id = `${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  const replaced = verdict ? withdrawVerdicts(place) : [];
  const follows = [...(place.history ?? []).map((mark) => mark.id), ...replaced, ...lastIds];
  lastIds = [...lastIds, id].slice(-REMEMBERED_IDS);
  const { seen } = place;
  const request = { id, fire: seen[0].key, seen, follows, verdict, note: draftOf(place) };
  const mark = { ...subjectOf(place), action, cause: "The page was closed first.", request };
  localStorage.setItem(MARK + id, JSON.stringify(mark));
  keepDraft(place, "");
  return send(id);
}

/**
 * A new verdict leaves only the notes of the unsaved ones before it. Gives their ids.
 * @param {Place} place
 */
function withdrawVerdicts(place) {
  /** @type {Unsaved[]} */
  const unsaved = storedFor(MARK, place);
  for (const { request } of unsaved) {
    if (request.note)
      amend(request.id, { action: "A note", request: { ...request, verdict: null } });
    else localStorage.removeItem(MARK + request.id);
  }
  return unsaved.map(({ request }) => request.id);
}

/**
 * Changes an unsaved mark, unless it has been settled meanwhile.
 * @param {string} id
 * @param {Partial<Unsaved>} changes
 */
function amend(id, changes) {
  const text = localStorage.getItem(MARK + id);
  if (text) localStorage.setItem(MARK + id, JSON.stringify({ ...JSON.parse(text), ...changes }));
}

/**
 * Sends the mark as it is stored now.
 * @param {string} id
 */
async function send(id) {
  /** @type {Unsaved | null} */
  const mark = JSON.parse(localStorage.getItem(MARK + id) ?? "null");
  if (!mark) return;
  sending.add(id);
  try {
    await ask("api/marks", { query: { job: mark.job }, body: mark.request });
    localStorage.removeItem(MARK + id);
  } catch (error) {
    amend(id, { cause: causeOf(error) });
  }
  sending.delete(id);
}

/** @param {Place} place */
export function saveTrouble(place) {
  /** @type {Unsaved[]} */
  const own = storedFor(MARK, place);
  const failed = own.findLast(({ request }) => !sending.has(request.id));
  if (failed) return `NOT SAVED: ${failed.cause}`;
  if (own.length) return "Saving…";
  return draftOf(place) && "The note is not saved yet";
}

/**
 * @param {string | undefined} openFire Its draft is in sight, and needs no banner.
 * @returns {Banner[]}
 */
export function unsavedBanners(openFire) {
  const failed = stored(MARK).filter(({ request }) => !sending.has(request.id));
  const drafts = stored(DRAFT).filter(({ fire }) => (placeHolding(fire)?.key ?? fire) !== openFire);
  return [...failed.map(failureBanner), ...drafts.map(draftBanner)];
}

/** @param {Unsaved} mark */
function failureBanner(mark) {
  const { id, note } = mark.request;
  return {
    id: MARK + id,
    grave: true,
    headline: "NOT SAVED",
    detail: `${mark.action} on ${mark.name}${note && ` (“${note}”)`}. ${mark.cause}`,
    buttons: { Retry: () => send(id), Discard: () => localStorage.removeItem(MARK + id) },
  };
}

/** @param {Draft} draft */
function draftBanner({ fire, job, name }) {
  const open = () => {
    const isShown = job === state.header.job.id;
    navigate({ fire, job: isShown ? view.job : `${job}` });
  };
  return {
    id: DRAFT + fire,
    grave: false,
    headline: "",
    detail: `Your note on ${name} is not saved.`,
    buttons: { Open: open, Discard: () => localStorage.removeItem(DRAFT + fire) },
  };
}
