// Each aircraft's health, the alarms, and the live preview.

import { arrange, button, byId, element, fill } from "./dom.js";
import { reveal } from "./map.js";
import { captionOf, figure } from "./pictures.js";
import { sound } from "./sound.js";
import { isOffline, sinceTold, span, state } from "./state.js";

const STALE_PREVIEW_S = 5;
const MAX_BANNERS = 3;
const WORDS = {
  ok: "✓ OK",
  problem: "! PROBLEM",
  blind: "✕ BLIND",
  lost: "✕ LOST",
  waiting: "… WAITING",
};

const acknowledged = new Set();
let raised = new Set();
let watched = null;
let preview = { key: null, seq: null, pictures: [], loading: false };

export function drawFleet() {
  const { aircraft, run } = state.header;
  for (const chip of arrange(byId("fleet"), Object.keys(aircraft), (key) =>
    button("", () => watch(key)),
  )) {
    const flyer = aircraft[chip.dataset.key];
    const health = isOffline() ? "lost" : flyer.health;
    chip.className = `chip ${health}`;
    chip.title = flyer.problems.join("\n");
    fill(chip, [flyer.name, health], () => [
      element("span", "", flyer.name),
      element("b", "", WORDS[health]),
    ]);
  }
  byId("fleet").dataset.empty = run ? "Journal only: nothing here is live" : "Connecting…";
  document.body.classList.toggle("offline", isOffline());
  drawAlarms();
  drawPreview();
}

function watch(key) {
  const flyer = state.header.aircraft[key];
  watched = key;
  for (const id of acknowledged) if (id.endsWith(key)) acknowledged.delete(id);
  if (flyer.at) reveal(flyer.at);
  drawFleet();
}

/** Each is [id, grave, headline, detail], and the grave ones come first. */
function alarms() {
  if (isOffline()) {
    return [
      [
        "offline",
        true,
        "NO GROUND STATION",
        `Nothing here has been live for ${span(sinceTold())}.`,
      ],
    ];
  }
  const found = state.header.warnings.map((text) => [text.split(":")[0], false, "", text]);
  for (const [key, { name, health, everHeard, silentS, problems }] of Object.entries(
    state.header.aircraft,
  )) {
    const silence = everHeard ? `Silent for ${span(silentS)}.` : "Nothing has been heard from it.";
    const subjects = problems.map((text) => text.split(":")[0]);
    if (health === "lost")
      found.push([`lost ${key}`, true, `${name} LOST`, `${silence} New fires will not show.`]);
    if (health === "blind")
      found.push([`blind ${subjects} ${key}`, true, `${name} BLIND`, problems.join("; ")]);
    if (health === "problem")
      found.push([`problem ${subjects} ${key}`, false, name, problems.join("; ")]);
  }
  return found.sort((a, b) => b[1] - a[1]);
}

function drawAlarms() {
  const all = alarms();
  const ids = new Set(all.map(([id]) => id));
  if (all.some(([id, grave]) => grave && !raised.has(id))) sound("alarm");
  raised = ids;
  for (const id of acknowledged) if (!ids.has(id)) acknowledged.delete(id);
  const waiting = new Map(
    all.filter(([id]) => !acknowledged.has(id)).map((alarm) => [alarm[0], alarm]),
  );
  for (const banner of arrange(
    byId("alarms"),
    [...waiting.keys()].slice(0, MAX_BANNERS),
    createBanner,
  )) {
    const [, grave, headline, detail] = waiting.get(banner.dataset.key);
    banner.className = grave ? "grave" : "";
    fill(banner.firstChild, [headline, detail], () => [element("b", "", headline), " ", detail]);
  }
}

function createBanner(id) {
  const acknowledge = () => {
    acknowledged.add(id);
    drawAlarms();
  };
  return element("div", "", element("p", ""), id !== "offline" && button("", acknowledge, "Noted"));
}

function drawPreview() {
  const { aircraft } = state.header;
  const key = [watched, ...Object.keys(aircraft)].find(
    (each) => aircraft[each]?.previewSeq != null,
  );
  const [panel, flyer] = [byId("preview"), aircraft[key]];
  panel.hidden = !flyer;
  if (!flyer) return;
  const ages = (camera) => flyer.previewAgeS[camera] + sinceTold();
  const live = Object.keys(flyer.previewAgeS).some((camera) => ages(camera) < STALE_PREVIEW_S);
  panel.firstElementChild.textContent = `${flyer.name}: ${live ? "live" : "NOT LIVE"}`;
  if (panel.open && !isOffline()) loadPreview(key, flyer.previewSeq);
  const pictures = preview.key === key ? preview.pictures : [];
  const stale = pictures.map(
    ({ camera }) => ages(camera) > STALE_PREVIEW_S && `${span(ages(camera))} old`,
  );
  fill(panel.lastElementChild, [preview.key, preview.seq, stale], () =>
    pictures.map((picture, i) =>
      element("div", stale[i] ? "stale" : "", figure(picture, stale[i] || captionOf(picture))),
    ),
  );
}

async function loadPreview(key, seq) {
  if (preview.loading || (preview.key === key && preview.seq === seq)) return;
  preview.loading = true;
  const pictures = await fetch(`api/previews?${new URLSearchParams({ aircraft: key })}`, {
    signal: AbortSignal.timeout(5000),
  })
    .then((response) => response.json())
    .catch(() => null);
  preview = { ...preview, ...(pictures && { key, seq, pictures }), loading: false };
  if (pictures) drawPreview();
}
