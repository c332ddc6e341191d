"""From a recorded flight to each camera's settings, or to the reason why it cannot give them."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from emberhawk.calibrate.passes import DELAYS_S, Passes
from emberhawk.calibrate.solve import Aim, Solution, solve
from emberhawk.calibrate.spots import SpotFinder
from emberhawk.capture.sources import Source
from emberhawk.errors import InputError
from emberhawk.frames import Camera
from emberhawk.geo.lens import magnified
from emberhawk.geo.locator import Locator
from emberhawk.settings import Settings
from emberhawk.settings.cameras import CameraSettings
from emberhawk.telemetry.logs import Records
from emberhawk.telemetry.playback import Playback

LOOK_GAP_S = 0.18
LEAST_SIGHTINGS = 20
MOST_STRAY_SHARE = 0.4
GUESSED_HFOV_DEG = 55.0
EARLY_S = 0.05  # a delay that is negative by less than this is none
ZEROED = {"delay_s": 0.0, "yaw_offset_deg": 0.0, "pitch_offset_deg": 0.0, "roll_offset_deg": 0.0}
SPOTS = {"rgb": "an orange or pink panel", "thermal": "a hot spot"}

BOTH_WAYS = "fly over the spot in opposite directions"
ACROSS = "let the spot cross the picture near each of its sides"
# For each of a solution's doubts: its name, the most that is of use, and what lessens it.
DOUBTS = [
    ("the delay", 0.04, "fly some passes slowly and some fast"),
    ("the yaw", 0.4, BOTH_WAYS),
    ("the pitch", 0.4, BOTH_WAYS),
    ("the roll", 0.8, ACROSS),
    ("the field of view", 0.06, ACROSS),
]


@dataclass(frozen=True)
class Calibrated:
    """One camera's new settings, and the fit that they come from."""

    settings: dict[str, float]
    solution: Solution


def watch_passes(
    settings: Settings,
    sources: dict[Camera, Source],
    telemetry: Path | Records,
    offset_s: float = 0,
    progress: Callable[[], None] = lambda: None,
) -> list[Passes]:
    """`progress` is called for each frame."""
    bare = settings.with_cameras(_bare)
    locator = Locator(bare, sources)
    for fault in locator.faults.values():
        raise InputError(fault)
    playback = Playback(telemetry, offset_s, locator, bare)
    find_spots = SpotFinder(settings)
    passes = {camera: Passes(camera, locator) for camera in sources}
    looked_t = dict.fromkeys(sources, -math.inf)
    for frame in heapq.merge(*(each.frames for each in sources.values()), key=lambda each: each.t):
        progress()
        playback.advance(frame.t)
        if frame.t - looked_t[frame.camera] >= LOOK_GAP_S:
            looked_t[frame.camera] = frame.t
            passes[frame.camera].add(frame, find_spots(frame))
    return list(passes.values())


def calibrate(passes: Passes, settings: Settings) -> Calibrated:
    """Raises InputError, with what to do about it, if the flight cannot tell."""
    own = settings.camera(passes.camera)
    if passes.frames_with_spot < LEAST_SIGHTINGS:
        seen = f"{passes.frames_with_spot} frames show {SPOTS[own.kind]}"
        raise InputError(f"only {seen}, and {LEAST_SIGHTINGS} are needed")
    if len(passes.glimpses) < LEAST_SIGHTINGS:
        raise InputError(
            "the aircraft's place or the camera's direction is unknown while the spot is in view; "
            "check the telemetry and [mount]"
        )
    start = Aim(own.delay_s, own.yaw_offset_deg, own.pitch_offset_deg, own.roll_offset_deg)
    height_error_m = math.hypot(settings.errors.height_m, settings.errors.terrain_m)
    free_lens = not (own.calibration or own.min_hfov_deg)
    solution = solve(passes.glimpses, passes.path(), start, height_error_m, free_lens)
    _check(solution)
    aim = solution.aim
    solved = {
        "delay_s": round(max(aim.delay_s, 0.0), 3),
        "yaw_offset_deg": round(aim.yaw_deg, 2),
        "pitch_offset_deg": round(aim.pitch_deg, 2),
        "roll_offset_deg": round(aim.roll_deg, 2),
    }
    if free_lens:
        solved["hfov_deg"] = round(magnified(own.hfov_deg or GUESSED_HFOV_DEG, aim.zoom), 1)
    return Calibrated(solved, solution)


def _bare(own: CameraSettings) -> CameraSettings:
    lens = {} if own.calibration else {"hfov_deg": own.hfov_deg or GUESSED_HFOV_DEG}
    return own.model_copy(update=ZEROED | lens)


def _check(solution: Solution) -> None:
    if solution.stray_share > MOST_STRAY_SHARE or solution.sightings < LEAST_SIGHTINGS:
        raise InputError(
            "its sightings fit no single spot; use one that stands alone and still, and check "
            "[mount] and that the telemetry is of this video"
        )
    unsure = [
        (name, remedy)
        for (name, most, remedy), doubt in zip(DOUBTS, solution.doubts, strict=True)
        if doubt > most
    ]
    if unsure:
        names = ", ".join(name for name, _ in unsure)
        remedies = ", and ".join(dict.fromkeys(remedy for _, remedy in unsure))
        raise InputError(f"this flight cannot tell {names} from the rest: {remedies}")
    if not -EARLY_S < solution.aim.delay_s < DELAYS_S[1]:
        raise InputError(f"its delay lies outside 0 to {DELAYS_S[1]:g} s; check --telemetry-offset")
