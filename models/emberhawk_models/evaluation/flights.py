"""The whole pipeline on made flights: small fires, false ones, and the honesty of coverage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import shapely

from emberhawk import Detection, Fire, Message, Settings, load_settings
from emberhawk.frames import Frame
from emberhawk.geo.plane import Plane
from emberhawk.geo.poses import Location
from emberhawk.messages import Stamper
from emberhawk.perception.models import load_models
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.bundle import Bundle
from emberhawk_models.datasets.flights import (
    FPS,
    GROUND_WIDTH,
    HEIGHT,
    WIDTH,
    MadeFlight,
    PlacedFire,
    fire_free_pictures,
)
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.scores import Figures, share

HEIGHT_M, SPEED_MPS, HFOV_DEG = 100.0, 10.0, 69.0  # straight down
METRES_A_PIXEL = 2 * HEIGHT_M * math.tan(math.radians(HFOV_DEG / 2)) / WIDTH
PX_PER_S = SPEED_MPS / METRES_A_PIXEL
PLANE = Plane(39.76, -121.62)
WIDTHS_PX = (320, 160, 80)
FIRES_APART_PX = 900
SLACK_M = 6.0  # an alert this far outside a clip is still for its fire


@dataclass(frozen=True)
class FlightBudget:
    """`rounds` is how often each fire clip is flown over at each width."""

    rounds: int = 3
    fire_free_minutes: float = 10


@dataclass(frozen=True)
class Outcome:
    """Of one fire. `examined` is whether its ground was recorded for a fire of its size."""

    fire: PlacedFire
    alert_s: float | None
    examined: bool


def evaluate_flights(
    data: Path, split: str, bundle: Bundle, _: Path | None, budget: FlightBudget
) -> Figures:
    settings = flight_settings(bundle)
    outcomes, strays = fly_over_fires(data, split, settings, budget.rounds)
    flight = MadeFlight(fire_free_pictures(data, split), [], PX_PER_S, np.random.default_rng(1))
    messages = fly(flight, settings, 60 * budget.fire_free_minutes)
    false = {message.id for message in messages if isinstance(message, Fire)}
    return fire_figures(outcomes) | {
        "false_fires_between_the_fires": strays,
        "fire_free": {"minutes": budget.fire_free_minutes, "false_fires": len(false)},
    }


def flight_settings(bundle: Bundle, **sections: Any) -> Settings:
    return load_settings(
        rgb={"hfov_deg": HFOV_DEG, "delay_s": 0},
        mount={"pitch_deg": -90},
        models={"bundle": str(bundle.folder)},
        **sections,
    )


def fire_figures(outcomes: list[Outcome]) -> Figures:
    by_width = {}
    for width in WIDTHS_PX:
        alerts = [each.alert_s for each in outcomes if each.fire.width == width]
        found = [alert for alert in alerts if alert is not None]
        by_width[f"{width} px"] = {
            "fires": len(alerts),
            "announced": share([alert is not None for alert in alerts]),
            "median_alert_s": round(median(found), 2) if found else None,
        }
    by_clip = {
        name: share([each.alert_s is not None for each in outcomes if each.fire.name == name])
        for name in sorted({each.fire.name for each in outcomes})
    }
    promised = [each.alert_s is not None for each in outcomes if each.examined]
    examined = {"fires": len(promised), "announced": share(promised)}
    return {"by_width": by_width, "by_clip": by_clip, "on_ground_examined_for_their_size": examined}


def fly_over_fires(
    data: Path, split: str, settings: Settings, rounds: int
) -> tuple[list[Outcome], int]:
    """Also gives the number of fires that were announced where none is."""
    rng = np.random.default_rng(0)
    burning = [clip for clip in clips(data, split) if clip.fire_from is not None]
    kinds = [(clip, width) for clip in burning for width in WIDTHS_PX] * rounds
    fires = []
    for place, index in enumerate(rng.permutation(len(kinds))):
        clip, width = kinds[index]
        right = int(rng.integers(width, GROUND_WIDTH - width))
        forward = HEIGHT + (place + 1) * FIRES_APART_PX + int(rng.integers(-100, 100))
        fires.append(PlacedFire.of(clip, width, right, forward))
    flight = MadeFlight(fire_free_pictures(data, split), fires, PX_PER_S, rng)
    seconds = (len(fires) * FIRES_APART_PX + 1.5 * HEIGHT) / PX_PER_S if fires else 0
    messages = list(fly(flight, settings, seconds))
    news = [message for message in messages if isinstance(message, Fire)]
    true = {each.id for each in news if any(_is_at(each, fire) for fire in fires)}
    outcomes = [_outcome(fire, flight, messages) for fire in fires]
    return outcomes, len({each.id for each in news} - true)


def fly(flight: MadeFlight, settings: Settings, seconds: float) -> Iterator[Message]:
    """Only the frames that a model or a track asks for are drawn."""
    pipeline = Pipeline(settings, load_models(settings, ["rgb"]), Stamper("made"))
    poses = pipeline.locator.poses
    for index in range(round(seconds * FPS)):
        t = index / FPS
        lat, lon = PLANE.lat_lon(np.multiply(flight.centre(t), METRES_A_PIXEL))
        poses.add_location(t, Location(lat, lon, HEIGHT_M, None, velocity=(0, SPEED_MPS)))
        poses.attitudes.add(t, np.eye(3))
        yield from pipeline.feed(Frame("rgb", index, t, cache(partial(flight.picture, t))))


def _outcome(fire: PlacedFire, flight: MadeFlight, messages: list[Message]) -> Outcome:
    alerts = [each.t for each in messages if isinstance(each, Fire) and _is_at(each, fire)]
    lat, lon = PLANE.lat_lon(_metres(fire))
    looks = (each for each in messages if isinstance(each, Detection))
    examined = any(
        shapely.contains_xy(shapely.Polygon(ground.outline), lon, lat)
        for look in looks
        for ground in look.examined or ()
        if (ground.smallest_fire_m or math.inf) <= fire.width * METRES_A_PIXEL
    )
    alert_s = min(alerts) - flight.comes_into_view_s(fire) if alerts else None
    return Outcome(fire, alert_s, examined)


def _is_at(message: Fire, fire: PlacedFire) -> bool:
    if message.position is None:
        return False
    place = PLANE.east_north((message.position.lat, message.position.lon))
    half = np.array(fire.frames[0].shape[1::-1]) / 2 * METRES_A_PIXEL
    return bool((np.abs(place - _metres(fire)) <= half + SLACK_M).all())


def _metres(fire: PlacedFire) -> tuple[float, float]:
    return fire.right * METRES_A_PIXEL, fire.forward * METRES_A_PIXEL
