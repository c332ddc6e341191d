// Rising notes for a new fire, and falling ones for an aircraft that is lost or blind.

import { byId } from "./dom.js";

const TUNES = { fire: [880, 1175, 1568], alarm: [620, 440, 620, 440] };
const NOTE_S = 0.16;
const REST_S = 3;

const playedAt = {};
let audio = null; // a browser allows none until the page has been touched
let muted = localStorage.getItem("muted") === "true";

export function setUpSound() {
  const allow = () => {
    audio ??= new AudioContext();
    audio.resume();
    show();
  };
  byId("sound").onclick = () => {
    muted = audio || muted ? !muted : false;
    localStorage.setItem("muted", muted);
    allow();
    sound("fire");
  };
  document.addEventListener("click", allow);
  show();
}

function show() {
  byId("sound").textContent = muted ? "Muted" : audio ? "Sound on" : "Tap for sound";
  byId("sound").className = muted || !audio ? "warning" : "";
}

export function sound(tune) {
  if (muted || !audio || audio.currentTime - playedAt[tune] < REST_S) return;
  playedAt[tune] = audio.currentTime;
  const volume = new GainNode(audio, { gain: 0.3 });
  volume.connect(audio.destination);
  TUNES[tune].forEach((frequency, index) => {
    const note = new OscillatorNode(audio, { type: "square", frequency });
    note.connect(volume);
    note.start(audio.currentTime + index * NOTE_S);
    note.stop(audio.currentTime + (index + 0.8) * NOTE_S);
  });
}
