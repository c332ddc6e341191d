"""What the gate adds, against switching it off and spending its cost on two more tiles a second."""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from footage import Video, make_videos
from versus import Outcome, Race

from emberhawk import Fire, load_settings, scan
from emberhawk.runtime.bundle import open_bundle
from emberhawk_models.evaluation.flights import fire_figures, flight_settings, fly_over_fires

RIGS: dict[str, dict[str, Any]] = {
    "With the gate": {},
    "Without, and 8 tiles a second": {"gate": {"enabled": False}, "schedule": {"tiles_per_s": 8}},
}
SECONDS = 5  # of each video


def scanned(video: Video, rig: dict[str, Any]) -> Outcome:
    messages = scan(load_settings(rgb={"source": str(video.path)}, **rig))
    start = time.process_time()
    alerts = [message.t for message in messages if isinstance(message, Fire)]
    return Outcome(time.process_time() - start, min(alerts, default=None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("EMBERHAWK_DATA", "data"))
    parser.add_argument("--split", default="val")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        videos = make_videos(options.data, options.split, Path(name), "1080p", SECONDS)
        race = Race()
        race.run(videos, {name: partial(scanned, rig=rig) for name, rig in RIGS.items()})
        race.report("A fire comes into view", videos)
    for name, rig in RIGS.items():
        settings = flight_settings(open_bundle(), **rig)
        outcomes, false = fly_over_fires(options.data, options.split, settings, rounds=1)
        print(f"{name}, on a made flight: {fire_figures(outcomes)['by_width']}; {false} false")


if __name__ == "__main__":
    main()
