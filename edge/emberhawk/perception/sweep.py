"""The rolling sweep: which tiles of the RGB picture to examine next, within a budget."""

import itertools
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.motion import Motion
from emberhawk.geo.windows import Box, Tiling, Window

CELLS_ACROSS = 120  # of the map that says when each part of the picture was last examined
FAR_CELLS = 10_000
REMEMBERED_FRAMES = 3  # as many tiles are remembered as would cover the picture this often
# A tile's worth is its share of new ground. Ground seen before regains a little with time, since a
# fire can start there, but so little that even slivers of new ground come first.
LEAST_WORTH = 0.015
GOOD_WORTH = 0.55
GOOD_WORTH_FINEST = 0.85  # the finest tiles are many, so they must be full
REVISIT_WORTH = 0.04
REVISIT_S = 6.0  # by when ground has regained that
JUST_IN_VIEW_S = 2.0
JUST_IN_VIEW_WORTH = 0.05  # of its usual worth, until it can fill a tile
SAVED_S = 0.3  # budget that is not spent within this time is lost


@dataclass
class _Visit:
    """A part of the picture at some time, and where its ground is in the picture now."""

    corners: Array
    t: float


class Sweep:
    """Remembers, for each resolution, which of the ground in view was examined, as the picture
    moves. New ground comes first, so none leaves the view unexamined while the budget holds.
    """

    def __init__(self, tiling: Tiling, tiles_per_s: float) -> None:
        self.tiling = tiling
        self._tiles_per_s = tiles_per_s
        self._cell = max(tiling.frame) / CELLS_ACROSS
        self._shape = [max(round(side / self._cell), 1) for side in tiling.frame[::-1]]
        self._visits = {
            shrink: deque[_Visit](maxlen=REMEMBERED_FRAMES * len(tiling.grid(shrink)))
            for shrink in tiling.shrinks
        }
        self._pictures: deque[_Visit] = deque()  # the whole of each recent one
        self._needs: dict[int, Array] = {}
        self._earned_t: float | None = None
        self._credit = 1.0

    def next_tiles(self, t: float, motion: Motion | None, followed: list[Window]) -> list[Window]:
        """`followed` are examined whatever they cost, and the rest of the budget goes to the sweep.

        `motion` is the picture's since the last call, or None if that is not known.
        """
        self._earn(t)
        if motion:
            self._move(motion)
        self._pictures.append(_Visit(_corners(self.tiling.whole.box), t))
        while t - self._pictures[0].t > JUST_IN_VIEW_S:
            self._pictures.popleft()
        tiles = list(followed)
        for tile in tiles:
            self._visit(tile, t)
        self._credit = max(self._credit - len(tiles), 0)
        if self._credit >= 1:
            self._needs = {shrink: self._need(shrink, t) for shrink in self._visits}
        while self._credit >= 1 and (best := self._best_tile()):
            self._visit(best, t)
            self._credit -= 1
            tiles.append(best)
        return tiles

    def _earn(self, t: float) -> None:
        most = max(SAVED_S * self._tiles_per_s, 2)
        elapsed = 0 if self._earned_t is None else t - self._earned_t
        self._credit = min(self._credit + elapsed * self._tiles_per_s, most)
        self._earned_t = t

    def _move(self, motion: Motion) -> None:
        matrix = motion.in_pixels(self.tiling.frame)
        for visit in itertools.chain(self._pictures, *self._visits.values()):
            visit.corners = visit.corners @ matrix[:, :2].T + matrix[:, 2]

    def _visit(self, tile: Window, t: float) -> None:
        corners = _corners(tile.inner(self.tiling.frame))
        shrink = int(tile.shrink)
        self._visits[shrink].append(_Visit(corners, t))
        if shrink in self._needs:
            self._paint(self._needs[shrink], corners, 0)

    def _need(self, shrink: int, t: float) -> Array:
        """For each cell of the picture, what a look at it is worth."""
        need = np.ones(self._shape, np.float32)
        for visit in self._visits[shrink]:
            self._paint(need, visit.corners, REVISIT_WORTH * min((t - visit.t) / REVISIT_S, 1))
        return need

    def _paint(self, need: Array, corners: Array, worth: float) -> None:
        cells = (corners / self._cell - 0.5).clip(-FAR_CELLS, FAR_CELLS).round().astype(np.int32)
        cv2.fillConvexPoly(need, cells, [worth])

    def _best_tile(self) -> Window | None:
        """The coarsest that is well worth it, since it shows the most ground.

        Budget to spare goes to gaps. What has only just come into view will soon fill a tile.
        """
        coarsest_first = self.tiling.shrinks[::-1]
        for shrink in coarsest_first:
            worth, tile = self._best_at(shrink, self._needs[shrink])
            if worth >= (GOOD_WORTH_FINEST if shrink == 1 else GOOD_WORTH):
                return tile
        waited = np.full(self._shape, JUST_IN_VIEW_WORTH, np.float32)
        self._paint(waited, self._pictures[0].corners, 1)
        offers = [self._best_at(shrink, self._needs[shrink] * waited) for shrink in coarsest_first]
        worth, tile = max(offers, key=lambda offer: offer[0])
        return tile if worth >= LEAST_WORTH else None

    def _best_at(self, shrink: int, need: Array) -> tuple[float, Window]:
        cells = np.minimum(self.tiling.inner_size(shrink) // self._cell, need.shape[::-1]).clip(1)
        shares = _means(need, *cells.astype(int)).round(3)
        row, column = np.unravel_index(shares.argmax(), shares.shape)
        centre = (np.array([column, row]) + cells / 2) * self._cell
        return float(shares.max()), self.tiling.tile_at(centre, shrink)


def _corners(box: Box) -> Array:
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _means(values: Array, width: int, height: int) -> Array:
    """Over each rectangle of this size, by its top left corner."""
    sums = cv2.integral(values)
    bands = sums[height:] - sums[:-height]
    means: Array = (bands[:, width:] - bands[:, :-width]) / (width * height)
    return means
