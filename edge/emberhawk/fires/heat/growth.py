"""How far, and which way, a fire has grown since the pass before."""

import math

import cv2
import numpy as np
import shapely

from emberhawk.fires.heat.cells import TOUCHING_CELLS, CellWindow, widened
from emberhawk.fires.heat.heat_map import MapClock
from emberhawk.frames import Array
from emberhawk.messages import Growth

GROWTH_OVER_ERROR = 1.4  # two passes each have the error
HEAD_SHARE = 0.92  # of the furthest advance: ground that lies this far out is the head
BEHIND_HEAD = 3.0  # in advances: about how much of the earlier burn the head is measured from
MOST_HEAD_CELLS = 32
MOST_BURN_CELLS = 4000
WAY_SHARES = (0.2, 0.35, 0.5, 0.65, 0.8)  # the points at which the way of an advance is checked


def growth_of(
    window: CellWindow, cells: Array, inside: Array, clock: MapClock, error_m: float
) -> Growth | None:
    """The growth of the fire whose cells are `inside`, once it is more than its error."""
    burnt = inside & (cells["burnt_at"] > 0)
    fresh = _freshly_burnt(cells, burnt)
    if not fresh.any():
        return None
    undated = _undated(cells, burnt, fresh)
    before = _with_enclosed(burnt & ~fresh & ~undated, window)
    gained = fresh & ~before
    if not (gained.any() and before.any()):
        return None
    advances = _advances(before, gained, undated & ~before)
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


def _freshly_burnt(cells: Array, burnt: Array) -> Array:
    """The ground that the pass before found clear, and that burns now."""
    burnt_at = cells["burnt_at"].astype(np.int64)
    ages = int(cells["seen_at"][burnt].max(initial=0)) - burnt_at
    intervals = burnt_at - cells["clear_at"]
    fresh: Array = burnt & (cells["clear_at"] > 0) & (ages < intervals)
    return fresh


def _undated(cells: Array, burnt: Array, fresh: Array) -> Array:
    """Burnt ground that this pass is the first to see. It may be old, or the very head."""
    between_passes = np.median(cells["clear_at"][fresh] / 2 + cells["burnt_at"][fresh] / 2)
    undated: Array = burnt & (cells["clear_at"] == 0) & (cells["burnt_at"] > between_passes)
    return undated


def _with_enclosed(burn: Array, window: CellWindow) -> Array:
    """A burn, and the ground that it encloses."""
    enclosed = window.covered(shapely.union_all(window.traced(widened(burn, TOUCHING_CELLS))))
    whole: Array = burn | (enclosed & ~widened(~enclosed, TOUCHING_CELLS))
    return whole


def _advances(before: Array, gained: Array, undated: Array) -> Array:
    """How far each gained cell lies from the earlier burn, in cells.

    It is 0 where the way there crosses `undated` ground, which the earlier edge may have lain in.
    """
    distances, nearest = cv2.distanceTransformWithLabels(
        (~before).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    ends = np.argwhere(gained)
    starts = np.argwhere(before)[nearest[gained].astype(int) - 1]
    crosses = np.zeros(len(ends), bool)
    for share in WAY_SHARES:
        rows, columns = np.rint(starts + share * (ends - starts)).astype(int).T
        crosses |= undated[rows, columns]
    advances = np.zeros(gained.shape)
    advances[gained] = np.where(crosses, 0, distances[gained])
    return advances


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
