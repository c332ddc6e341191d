"""Which fires are spot fires: flame that lies clear of a much larger fire's outline."""

import math

from emberhawk.fires.observation import Place

SPOTTING_RANGE_M = 2000.0  # embers seldom carry further
PARENT_SIZE = 2.0  # a spot fire's parent is at least this many times as wide


def spotting_distance_m(spot: Place, parent: Place, edge_all_seen: bool) -> float | None:
    """How far the spot lies outside the parent's edge. None if it is not its spot fire."""
    footprint = parent.footprint
    if footprint is None or parent.size_m < PARENT_SIZE * spot.size_m:
        return None
    if math.hypot(*spot.step_to(parent)) > parent.size_m + SPOTTING_RANGE_M:
        return None
    # Until the edge has been seen all round, heat within its curve is likely the inside.
    if not edge_all_seen and footprint.hull_holds(spot.lat, spot.lon):
        return None
    gap = spot.gap_m(parent)
    return round(gap + footprint.padding_m) if 0 < gap <= SPOTTING_RANGE_M else None
