// What the station has told this page, and what the operator has chosen.

const OLD_S = 600;
const OFFLINE_S = 6;
const RETRY_MS = 1000;

export const state = {
  places: new Map(),
  zones: new Map(),
  legs: new Map(),
  header: { aircraft: {}, warnings: [], run: "", version: 0, utc: 0 },
  selected: null,
  zone: null,
};

let toldAt = Date.now();

export const sinceTold = () => Math.max(Date.now() - toldAt, 0) / 1000;
export const isOffline = () => sinceTold() > OFFLINE_S;

/** By the station's clock: a tablet's own may be wrong. */
export const ageOf = (moment) => Math.max(state.header.utc + sinceTold() - moment.time, 0);
export const isOld = (place) => !place.last || ageOf(place.last) > OLD_S;

export function span(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

export function byRank(a, b) {
  const index = a.rank.findIndex((value, i) => value !== b.rank[i]);
  return index < 0 ? a.key.localeCompare(b.key) : a.rank[index] - b.rank[index];
}

/** The station holds each request until it has news. No timer is used, as hidden tabs slow them. */
export async function follow(onChanges) {
  for (;;) {
    const { run, version } = state.header;
    const changes = await fetch(`api/changes?run=${run}&version=${version}`, {
      signal: AbortSignal.timeout(15000),
    })
      .then((response) => response.json())
      .catch(() => null);
    if (!changes) await new Promise((wake) => setTimeout(wake, RETRY_MS));
    else if (changes.header.run !== run || changes.header.version !== version) {
      try {
        onChanges(apply(changes));
      } catch (error) {
        reportError(error);
      }
    }
  }
}

/** For each table, a Map from each changed key to what it held before. */
function apply(changes) {
  const restarted = changes.header.run !== state.header.run;
  const changed = { first: !state.header.run };
  for (const name of ["places", "zones", "legs"]) {
    const table = state[name];
    const removals = restarted ? [...table.keys()].map((key) => [key, null]) : [];
    changed[name] = new Map();
    for (const [key, item] of new Map([...removals, ...changes[name]])) {
      changed[name].set(key, table.get(key));
      if (item) table.set(key, { ...item, key });
      else table.delete(key);
    }
  }
  state.header = changes.header;
  toldAt = Date.now();
  return changed;
}

/** A place goes on under another key when it is merged, or when its aircraft's name is learnt. */
export function successor(gone) {
  const [, incident, number] = gone.members[0];
  const holds = (place) => place.members.some(([, i, n]) => i === incident && n === number);
  return [...state.places.values()].find(holds);
}
