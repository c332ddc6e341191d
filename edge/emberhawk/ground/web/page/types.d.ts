// What the station sends. web/views.py and station.py make these.

type Point = [lon: number, lat: number];
type Polygons = Point[][][];
type Status =
  "again" | "unchecked" | "confirmed" | "unseen" | "out" | "false" | "known" | "retracted";
type Health = "ok" | "problem" | "blind" | "lost" | "waiting";
type FireKey = [vehicle: string, incident: string, number: number];

interface Moment {
  time: number;
  heard: boolean;
}

interface Mark {
  id: string;
  time: number;
  action: string;
  note: string;
  about: string;
}

interface Shape {
  outline: Polygons;
  seenEdge: Point[][];
  unseenEdge: Point[][];
  intense: Polygons;
  scattered: Polygons;
  isolated: Point[];
  arrow: Point[][];
}

interface Place {
  key: string;
  number: number;
  kind: string;
  source: string;
  names: [number: number, source: string, vehicle: string][];
  status: Status;
  open: boolean;
  doubt?: string;
  judged?: true;
  missed?: true;
  earlier?: true;
  rank: number[];
  zone?: string;
  at?: Point;
  errorM?: number;
  wedge?: Point[];
  shape?: Shape;
  size?: string;
  spotOf?: string;
  perhapsSameAs?: string;
  facts?: Record<string, string>;
  whereabouts: string;
  coordinates?: string[];
  celsius?: number;
  reading?: string;
  clipped?: true;
  highest?: { text: string; time: number | null };
  signs: string;
  first?: Moment;
  last?: Moment;
  /** What a mark made now is about. It goes back to the station as it came. */
  seen: { key: FireKey }[];
  history?: Mark[];
}

interface Zone {
  key: string;
  number: number;
  source: string;
  box: Point[];
  acrossM: number;
}

interface Leg {
  key: string;
  lines: Point[][];
  examined: { sizeM: number | null; polygons: Polygons }[];
}

interface Aircraft {
  name: string;
  health: Health;
  at: Point | null;
  heading: number | null;
  hasFix: boolean;
  footprints: Point[][];
  previewAgeS: Record<string, number>;
  previewVersion: number | null;
}

interface Alarm {
  id: string;
  grave: boolean;
  headline: string;
  detail: string;
  silent_s?: number | null;
}

interface Header {
  run: string;
  version: number;
  utc: number;
  aircraft: Record<string, Aircraft>;
  alarms: Alarm[];
  job: { id: number; name: string };
  currentJob: { id: number; name: string; open: number };
  leftBehind: number;
  picturesHeard: number;
}

interface Changes {
  header: Header;
  places: [string, Place | null][];
  zones: [string, Zone | null][];
  legs: [string, Leg | null][];
}

interface Picture {
  vehicle: string;
  camera: string;
  url: string;
  size: [number, number];
  boxes: { label: string; box: [number, number, number, number] }[];
}

interface Job {
  id: number;
  name: string;
  started: number;
  reports: number;
  minutes: number;
}

interface BaseMap {
  url: string;
  credit: string;
  deepest: number;
  bounds: [number, number, number, number] | null;
}

// The page's own.

type Child = Node | string | false | null | undefined;

/** The fires that pass the filters, in order; and for each zone that is shown, its own. */
interface Listing {
  places: Place[];
  zones: Map<string, Place[]>;
}

interface Banner extends Alarm {
  /** With none, it can be dismissed as noted. */
  buttons?: Record<string, () => void>;
}
