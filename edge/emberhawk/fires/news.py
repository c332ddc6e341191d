"""Whether a fire has changed enough since its last message to be worth a revision."""

import math

from emberhawk.fires.record import FireRecord
from emberhawk.geo.earth import step, wrapped
from emberhawk.messages import Bearing, Fire, Position, instant

# A change by one of these steps is news.
SCORE_STEP = 0.05
CELSIUS_STEP = 5.0
SEEN_STEP_S = 30.0
RADIUS_STEP = 0.1  # of the radius
AZIMUTH_STEP_DEG = 2.0
BASELINE_STEP_M = 100.0  # of the place from which a bearing was taken
OUTLINE_EVERY_S = 4.0  # a message with an outline is large
AREA_STEP = 0.1  # of the area
EDGE_STEP = 0.2  # of a spot fire's distance
LEAST_EDGE_STEP_M = 5.0


def has_news(record: FireRecord, t: float) -> bool:
    """Whether the fire differs enough from its last message."""
    old = record.announced
    if old is None:
        return True
    if _standing_differs(old, record) or _seen_again_untimed(record):
        return True
    if old.outline and t - record.announced_t < OUTLINE_EVERY_S:
        return False
    position, bearing = record.whereabouts()
    return (
        record.score >= old.score + SCORE_STEP
        or _reading_differs(old, record)
        or _position_differs(old.position, position)
        or _bearing_differs(old.bearing, bearing)
        or _time_differs(old.last_seen, record.last_seen)
        or _shape_differs(old, record)
    )


def _seen_again_untimed(record: FireRecord) -> bool:
    """Without a clock, only a revision can say that a later flight saw the fire too."""
    return record.last_seen is None and record.announced_t == -math.inf < record.seen_t


def _standing_differs(old: Fire, record: FireRecord) -> bool:
    edge_m = old.edge_distance_m or 0
    edge_step_m = max(EDGE_STEP * edge_m, LEAST_EDGE_STEP_M)
    return (
        (old.state, old.merged_into) != (record.state, record.merged_into)
        or (set(old.cameras or old.sensors), set(old.labels)) != (record.cameras, record.labels)
        or (old.spot_of, old.perhaps_same_as) != (record.spot_of, record.perhaps_same_as)
        or abs((record.edge_distance_m or 0) - edge_m) > edge_step_m
    )


def _reading_differs(old: Fire, record: FireRecord) -> bool:
    if old.peak_celsius is None or record.latest is None:
        return record.latest is not None
    clipped_differs = old.peak_is_lower_bound != record.latest.is_lower_bound
    return clipped_differs or abs(record.latest.celsius - old.peak_celsius) >= CELSIUS_STEP


def _shape_differs(old: Fire, record: FireRecord) -> bool:
    shape = record.shape
    if old.area_m2 is None or shape is None:
        return (old.area_m2 is None) != (record.shape is None)
    return (
        abs(shape.area_m2 - old.area_m2) > AREA_STEP * old.area_m2
        or (old.unseen_edge is None) != (shape.unseen_edge is None)
        or (old.growth is None) != (shape.growth is None)
    )


def _position_differs(old: Position | None, new: Position | None) -> bool:
    if old is None or new is None:
        return old is not new
    return max(_distance_m(old, new), abs(new.error_m - old.error_m)) > RADIUS_STEP * old.error_m


def _bearing_differs(old: Bearing | None, new: Bearing | None) -> bool:
    if old is None or new is None:
        return old is not new
    turned = abs(float(wrapped(new.azimuth_deg - old.azimuth_deg)))
    return turned > AZIMUTH_STEP_DEG or _distance_m(old, new) > BASELINE_STEP_M


def _time_differs(old: str | None, new: str | None) -> bool:
    if old is None or new is None:
        return old is not new
    return (instant(new) - instant(old)).total_seconds() >= SEEN_STEP_S


def _distance_m(one: Position | Bearing, other: Position | Bearing) -> float:
    return math.hypot(*step(one.lat, one.lon, other.lat, other.lon))
