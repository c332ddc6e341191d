"""Processor time and alerts: decoding alone, Ultralytics, and Emberhawk, side by side.

Each video goes through all of them before the next one does. Rivals that skip frames have a second
pass, since the first sets how many. Loading models is not counted.
"""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
from footage import FPS, SIZES, Video, as_h264, make_videos
from rival import AT_640, Rival

from emberhawk import Fire, load_settings, scan
from emberhawk.fires.tracks import HITS, OF_LOOKS, OVER_S
from emberhawk.runtime.bundle import open_bundle

SPEC = open_bundle().manifest.detector
FLOOR, SKIPPING, OURS = "Floor: decoding", "Floor: no colour conversion", "Emberhawk"


@dataclass(frozen=True)
class Outcome:
    """`first_box_s` is the alert of a rival that confirms nothing."""

    cpu_s: float
    alert_s: float | None = None
    first_box_s: float | None = None


Contestant = Callable[[Video], Outcome]


def decode(video: Video, convert: bool) -> Outcome:
    capture, start = cv2.VideoCapture(str(video.path)), time.process_time()
    while capture.read()[0] if convert else capture.grab():
        pass
    return Outcome(time.process_time() - start)


def ours(video: Video, gate: bool) -> Outcome:
    messages = scan(load_settings(rgb={"source": str(video.path)}, gate={"enabled": gate}))
    start = time.process_time()
    alerts = [message.t for message in messages if isinstance(message, Fire)]
    return Outcome(time.process_time() - start, min(alerts, default=None))


def theirs(video: Video, rival: Rival, every: int = 1) -> Outcome:
    start = time.process_time()
    results = rival.predict(str(video.path), stream=True, vid_stride=every, conf=SPEC.min_score)
    found = [(result.boxes.conf.tolist(), result.boxes.cls.tolist()) for result in results]
    spent = time.process_time() - start
    margins = {
        ((look + 1) * every - 1) / FPS: max(
            (s - SPEC.confirm_score[SPEC.labels[int(c)]] for s, c in zip(*boxes, strict=True)),
            default=None,
        )
        for look, boxes in enumerate(found)
    }
    first_box = min((t for t, over in margins.items() if over and over > 0), default=None)
    cut = video.onset_s or 0  # boxes from before the cut must not help to confirm the fire
    before, after = ({t: m for t, m in margins.items() if (t >= cut) == late} for late in (0, 1))
    return Outcome(spent, confirmed(before) or confirmed(after), first_box)


def skipping(strides: Iterable[tuple[Rival, int]]) -> dict[str, Contestant]:
    return {f"{r.name}, 1 in {n}": partial(theirs, rival=r, every=n) for r, n in strides}


def confirmed(margins: dict[float, float | None]) -> float | None:
    """Emberhawk's rule, on each look's best score less its threshold, wherever its box is."""
    looks, first_t = list(margins.items()), 0.0
    for index, (t, margin) in enumerate(looks):
        recent = [m for _, m in looks[max(index + 1 - OF_LOOKS, 0) : index + 1] if m is not None]
        first_t = t if len(recent) == 1 and margin is not None else first_t
        if len(recent) >= HITS and sum(sorted(recent)[-HITS:]) > 0 and t - first_t >= OVER_S:
            return t
    return None


@dataclass
class Race:
    outcomes: dict[str, dict[Video, Outcome]] = field(default_factory=lambda: defaultdict(dict))

    def run(self, videos: list[Video], contestants: dict[str, Contestant]) -> None:
        for video in videos:
            for name, contestant in contestants.items():
                self.outcomes[name][video] = contestant(video)

    def ms(self, name: str, burning: bool = False) -> float:
        own = {v: o for v, o in self.outcomes[name].items() if (v.onset_s is not None) == burning}
        return 1000 * sum(o.cpu_s for o in own.values()) / sum(v.frames for v in own)

    def report(self, title: str, videos: list[Video]) -> None:
        burning = sum(video.onset_s is not None for video in videos)
        print(f"\n### {title}: {len(videos) - burning} videos without fire, {burning} with\n")
        print("| | No fire, ms a frame | Fire | Found, false, median alert | At the first box |")
        print("|---" * 5 + "|", *map(self.row, self.outcomes), sep="\n", flush=True)

    def row(self, name: str) -> str:
        outcomes = self.outcomes[name]
        rules = [
            {v: getattr(o, r) for v, o in outcomes.items()} for r in ("alert_s", "first_box_s")
        ]
        cells = [name, f"{self.ms(name):.2f}", f"{self.ms(name, burning=True):.2f}"]
        cells.append("" if name in (FLOOR, SKIPPING) else _alerts(rules[0]))
        cells.append(_alerts(rules[1]) if name.startswith("Ultralytics") else "")
        return f"| {' | '.join(cells)} |"


def _alerts(alerts: dict[Video, float | None]) -> str:
    """An alert before the fire comes into view is a false one, and finds nothing."""
    delays = [t - v.onset_s for v, t in alerts.items() if t is not None and v.onset_s is not None]
    true = [delay for delay in delays if delay >= 0]
    false = sum(t is not None for t in alerts.values()) - len(true)
    return f"{len(true)}, {false}, " + (f"{median(true):.2f} s" if true else "-")


def compare(title: str, videos: list[Video], rivals: list[Rival]) -> None:
    race = Race()
    contestants: dict[str, Contestant] = {
        FLOOR: partial(decode, convert=True),
        SKIPPING: partial(decode, convert=False),
        OURS: partial(ours, gate=True),
        f"{OURS}, no gate": partial(ours, gate=False),
    }
    race.run(videos, contestants | {rival.name: partial(theirs, rival=rival) for rival in rivals})
    floor, budget = race.ms(FLOOR), race.ms(OURS) - race.ms(SKIPPING)
    strides = {r: max(int((race.ms(r.name) - race.ms(SKIPPING)) / budget), 1) for r in rivals}
    race.run(videos, skipping(strides.items()))
    race.report(title, videos)
    fastest = min(race.ms(rival.name) for rival in rivals if rival.name.endswith("640 px"))
    print(
        f"\nNo fire: {race.ms(OURS) / floor:.2f} times the floor. The fastest at 640 px takes "
        f"{fastest / race.ms(OURS):.1f} times as long, and "
        f"{(fastest - race.ms(SKIPPING)) / budget:.1f} times as long above the lower floor.",
        flush=True,
    )


def compare_strides(title: str, videos: list[Video], rival: Rival, strides: list[int]) -> None:
    """In turns with Emberhawk, so that a change in the host's speed falls on all alike."""
    race = Race()
    race.run(videos, {OURS: partial(ours, gate=True), **skipping((rival, n) for n in strides)})
    race.report(title, videos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("EMBERHAWK_DATA", "data"))
    parser.add_argument("--split", default="test")
    parser.add_argument("--seconds", type=float, default=6, help="of each video")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--every", nargs="+", type=int, metavar="N", help="race only the cheapest rival, at 1 in N"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, shapes = Path(name), (AT_640, (SPEC.height, SPEC.width))
        rivals = [Rival(shape, onnx, folder) for shape in shapes for onnx in (False, True)]
        for size in options.sizes:
            each = None if size == "720p" else 1
            videos = make_videos(options.data, options.split, folder, size, options.seconds, each)
            if options.every:
                compare_strides(f"{size}, MPEG-4", videos, rivals[-1], options.every)
                continue
            compare(f"{size}, MPEG-4", videos, rivals)
            if size == "720p":
                compare(f"{size}, H.264", [as_h264(videos[0]), as_h264(videos[-1])], rivals)


if __name__ == "__main__":
    main()
