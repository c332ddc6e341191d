"""How far, and which way, a fire has grown since the pass before."""

import math

import numpy as np
import shapely

from emberhawk.fires.heat.cells import TOUCHING_CELLS, CellWindow, distances_to, widened
from emberhawk.fires.heat.heat_map import MapClock
from emberhawk.frames import Array
from emberhawk.messages import Growth

GROWTH_OVER_ERROR = 1.4  # two passes each have the error
HEAD_SHARE = 0.92  # of the furthest advance: ground that lies this far out is the head
BEHIND_HEAD = 3.0  # in advances: about how much of the earlier burn the head is measured from
MOST_HEAD_CELLS = 32
MOST_BURN_CELLS = 4000


def growth_of(
    window: CellWindow, cells: Array, inside: Array, clock: MapClock, error_m: float
) -> Growth | None:
    """The growth of the fire whose cells are `inside`, once it is more than its error."""
    before, gained = _before_and_gained(window, cells, inside)
    if not (gained.any() and before.any()):
        return None
    advances = np.where(gained, distances_to(before), 0)
    distance_m = float(advances.max()) * window.cell_m
    if distance_m <= GROWTH_OVER_ERROR * error_m:
        return None
    clear_at = cells["clear_at"][gained].astype(np.int64)
    intervals = cells["burnt_at"][gained] - clear_at
    timed = clock.is_true_since(float(np.median(clear_at)))
    return Growth(
        area_m2=round(int(gained.sum()) * window.cell_m**2),
        azimuth_deg=round(_head_azimuth_deg(before, advances)) % 360,
        distance_m=round(distance_m),
        elapsed_s=float(np.median(intervals)) if timed else None,
    )


def _before_and_gained(window: CellWindow, cells: Array, inside: Array) -> tuple[Array, Array]:
    """What had burnt, and the ground outside it that the pass before found clear and now burns."""
    burnt_at = cells["burnt_at"].astype(np.int64)
    burnt = inside & (burnt_at > 0)
    once_clear = burnt & (cells["clear_at"] > 0)
    if not once_clear.any():
        return burnt, once_clear
    intervals = burnt_at - cells["clear_at"]
    ages = int(cells["seen_at"][burnt].max()) - burnt_at
    fresh = once_clear & (ages < intervals)
    older = burnt & ~fresh
    enclosed = window.covered(shapely.union_all(window.traced(widened(older, TOUCHING_CELLS))))
    before = older | (enclosed & ~widened(~enclosed, TOUCHING_CELLS))
    return before, fresh & ~before


def _head_azimuth_deg(before: Array, advances: Array) -> float:
    """From the earlier burn just behind the head, to the head.

    A shift between two passes looks like growth on one flank, but hardly moves the head.
    """
    furthest = advances.max()
    head = _some_cells(advances >= HEAD_SHARE * furthest, MOST_HEAD_CELLS)
    burn = _some_cells(before, MOST_BURN_CELLS)
    steps = head[:, None] - burn
    weights = np.exp(-(steps**2).sum(2) / (2 * (BEHIND_HEAD * furthest) ** 2))
    north, east = np.tensordot(weights, steps, 2).tolist()
    return math.degrees(math.atan2(east, north))


def _some_cells(mask: Array, most: int) -> Array:
    """The rows and columns of an even sample of its cells."""
    cells = np.argwhere(mask)
    return cells[:: math.ceil(len(cells) / most)]
