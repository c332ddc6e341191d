"""What a large fire, and a frame full of spots, cost after the models: time and memory."""

import argparse
import json
import math
import resource
import subprocess
import sys
import time
from collections.abc import Iterator

import cv2
import numpy as np

from emberhawk import Fire, Sighting, load_settings
from emberhawk.fires.pictures import PICTURES_A_LOOK
from emberhawk.frames import Array, Frame
from emberhawk.geo.earth import moved
from emberhawk.geo.poses import Location
from emberhawk.messages import Stamper
from emberhawk.perception.models import Models
from emberhawk.pipeline import Pipeline
from emberhawk.sim.wildfire import Wildfire

ORIGIN = (40.0, -120.0)
SIZE = (320, 256)
HFOV_DEG = 55
HEIGHT_M = 400
STEP_M = 40  # a look each second
LANE_M = 330
MARGIN_M = 200
SPOTS_APART_M = 15
TIMED_LOOKS = 5


class Flight:
    """A pipeline under a level camera that looks straight down. It counts its own seconds."""

    def __init__(self, profile: str = "patrol") -> None:
        thermal = {"hfov_deg": HFOV_DEG, "encoding": "celsius", "delay_s": 0}
        settings = load_settings(profile=profile, thermal=thermal, mount={"pitch_deg": -90})
        self.sightings: list[Sighting] = []
        self.fires: dict[int, Fire] = {}
        self.seconds: list[float] = []
        models = Models("script", {"thermal": lambda _: self.sightings})
        self.pipeline = Pipeline(settings, models, Stamper("bench"), record=lambda entry: None)

    def look(self, t: float, point: Array, height_m: float, celsius: Array) -> None:
        poses = self.pipeline.locator.poses
        here = Location(*moved(*ORIGIN, point), height_m, height_m + 500, (0, 0))
        poses.locations.add(t, here)
        poses.attitudes.add(t, np.eye(3))
        start = time.process_time()
        messages = self.pipeline.look(Frame("thermal", len(self.seconds), t, celsius))
        self.seconds.append(time.process_time() - start)
        self.fires |= {each.id: each for each in messages if isinstance(each, Fire)}


def metres_a_pixel(height_m: float) -> float:
    return height_m * math.tan(math.radians(HFOV_DEG / 2)) / (SIZE[0] / 2)


def grassland() -> Array:
    coarse = np.random.default_rng(0).uniform(15, 25, (16, 20)).astype(np.float32)
    return cv2.resize(coarse, SIZE)


def lanes(bounds: tuple[float, ...]) -> Iterator[Array]:
    west, south, east, north = bounds
    norths = np.arange(south - MARGIN_M, north + MARGIN_M, STEP_M)
    for lane, across in enumerate(np.arange(west + LANE_M / 3, east + LANE_M / 2, LANE_M)):
        yield from (np.array([across, along]) for along in norths[:: -1 if lane % 2 else 1])


def boxes_round(celsius: Array) -> list[Sighting]:
    hot = cv2.dilate((celsius > 120).view(np.uint8), np.ones((3, 3), np.uint8))
    boxes = cv2.connectedComponentsWithStats(hot)[2][1:, :4].tolist()
    return [Sighting(label="fire", score=1, box=(x, y, x + w, y + h)) for x, y, w, h in boxes]


def map_fire(hectares: float, burning: bool) -> dict[str, float]:
    """Lanes over a fire of this size, or over the same ground with no fire."""
    head_m = math.sqrt(hectares * 1e4 / Wildfire(head_m=1).outline(0).area)
    wildfire = Wildfire(head_m=head_m, head_m_s=0, ash_celsius=45)
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 - side / 2 for side in SIZE))
    in_view = np.dstack([x, -y]) * np.float32(metres_a_pixel(HEIGHT_M))
    flight, ground = Flight(), grassland()
    for t, point in enumerate(lanes(wildfire.outline(0).bounds)):
        rise = wildfire.rise_celsius(in_view + point.astype(np.float32), 0)
        celsius = ground + rise * np.float32(burning) + np.float32(t % 7 / 100)
        flight.sightings = boxes_round(celsius)
        flight.look(t, point, HEIGHT_M, celsius)
    flight.fires |= {fire.id: fire for fire in flight.pipeline.finish(t)}
    standing = [fire for fire in flight.fires.values() if not fire.merged_into]
    return {
        "seconds": sum(flight.seconds),
        "longest_s": max(flight.seconds),
        "looks": len(flight.seconds),
        "fires": len(standing),
        "hectares": sum(fire.area_m2 or 0 for fire in standing) / 1e4,
    }


def crowd(count: int, profile: str) -> dict[str, float]:
    """A hover over so many spots, all in one frame."""
    side = math.isqrt(count - 1) + 1
    height_m = 20 * side
    points = SPOTS_APART_M * (np.indices((side, side)).reshape(2, -1).T[:count] - side / 2)
    pixels = points / metres_a_pixel(height_m) + np.divide(SIZE, 2)
    celsius = grassland()
    flight = Flight(profile)
    for x, y in pixels.astype(int).tolist():
        celsius[y : y + 2, x : x + 2] = 300
        flight.sightings.append(Sighting(label="fire", score=1, box=(x, y, x + 2, y + 2)))
    while not flight.fires:
        flight.look(len(flight.seconds) / 5, np.zeros(2), height_m, celsius)
    first_s = sum(flight.seconds)
    # Pictures are spread over the next looks, so those do not show what a look usually costs.
    for _ in range(count // PICTURES_A_LOOK + TIMED_LOOKS):
        flight.look(len(flight.seconds) / 5, np.zeros(2), height_m, celsius)
    look_s = min(flight.seconds[-TIMED_LOOKS:])
    return {"first_s": first_s, "look_s": look_s, "fires": len(flight.fires)}


def measured(*arguments: object) -> dict[str, float]:
    """In a process of its own, so that its peak memory is its own too."""
    command = [sys.executable, __file__, "--one", json.dumps(arguments)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hectares", type=float, default=1000)
    parser.add_argument("--one", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        name, *arguments = options.one
        figures = map_fire(*arguments) if name == "fire" else crowd(*arguments)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(json.dumps(figures | {"mb": peak_mb}))
        return
    for profile, count in (("mopup", 500), ("patrol", 1000)):
        few, many = (measured("spots", each, profile) for each in (count // 4, count))
        print(
            f"{many['fires']} spots in a frame, {profile}: {many['look_s']:.2f} s a look, "
            f"{many['look_s'] / few['look_s']:.1f} times that of a quarter as many; "
            f"{many['mb'] - few['mb']:.0f} MB more; {many['first_s']:.2f} s of work to the alert"
        )
    none = measured("fire", options.hectares / 10, False)
    small, large = (measured("fire", options.hectares / part, True) for part in (10, 1))
    print(
        f"{large['hectares']:.0f} ha in {large['fires']} fires: "
        f"{large['mb'] - none['mb']:.0f} MB more than no fire; "
        f"{large['seconds'] / small['seconds']:.1f} times the time of {small['hectares']:.0f} ha, "
        f"in {large['looks'] / small['looks']:.1f} times the looks; "
        f"{1000 * large['seconds'] / large['looks']:.0f} ms a look, "
        f"and {large['longest_s']:.2f} s at most"
    )


if __name__ == "__main__":
    main()
