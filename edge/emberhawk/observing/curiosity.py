"""Which stirs get a tile of their own in the sweep's next step."""

import math
from dataclasses import dataclass

from emberhawk.fires.tracks import Track
from emberhawk.frames import Array, Frame
from emberhawk.geo.windows import Tiling, Window, shared_area
from emberhawk.perception.stirs import Stir, StirFinder

SHARE = 0.3  # of the sweep's budget, at most
TRIES = 4  # at one place, by turns at two resolutions; then it is taken for traffic or water
FORGET_S = 10.0
SAME_PLACE_PX = 100
FILLS = 0.6  # a stir should span no more of its first tile than this


@dataclass
class _Place:
    """Where something stirred, in the picture as it is now."""

    centre: Array
    tries: int = 0
    tried_t: float = -math.inf


class Curiosity:
    """One look can miss a small or thin fire, so what stirs with no track on it is seen again."""

    def __init__(self, tiling: Tiling, tiles_per_s: float) -> None:
        self._tiling = tiling
        self._tiles_per_s = tiles_per_s
        self._finder = StirFinder()
        self._places: list[_Place] = []
        self._credit = 0.0

    def tiles(
        self, frame: Frame, motion: Array, tracks: list[Track], step_s: float
    ) -> list[Window]:
        """`motion` is the 3 x 3 matrix from the pixels of the last step to those of this one."""
        self._finder.remember(frame.pixels, frame.t, motion)
        self._places = [place for place in self._places if frame.t - place.tried_t < FORGET_S]
        for place in self._places:
            place.centre = motion[:2] @ [*place.centre, 1]
        earned = SHARE * self._tiles_per_s * step_s
        self._credit = min(self._credit + earned, 1 + earned)
        if self._credit < 1:
            return []
        stirs = [stir for stir in self._finder.stirs() if not self._is_tracked(stir, tracks)]
        least_tried_first = sorted(stirs, key=lambda stir: self._place_of(stir).tries)
        tiles: list[Window] = []
        for stir in least_tried_first:
            place = self._place_of(stir)
            if self._credit >= 1 and place.tries < TRIES and place.tried_t < frame.t:
                tiles.append(self._tile(stir, place.tries))
                place.tries += 1
                place.tried_t = frame.t
                self._credit -= 1
        return tiles

    def _place_of(self, stir: Stir) -> _Place:
        for place in self._places:
            if math.dist(place.centre, stir.centre) < SAME_PLACE_PX:
                return place
        self._places.append(_Place(stir.centre))
        return self._places[-1]

    def _is_tracked(self, stir: Stir, tracks: list[Track]) -> bool:
        size = self._tiling.frame
        return any(shared_area(stir.box, track.sighting_now(size).box) for track in tracks)

    def _tile(self, stir: Stir, tries: int) -> Window:
        shrinks = self._tiling.shrinks
        fitting = [s for s in shrinks if stir.width <= FILLS * self._tiling.inner_size(s).max()]
        first = fitting[0] if fitting else shrinks[-1]
        nearest_first = sorted(shrinks, key=lambda shrink: abs(shrink - first))[:2]
        shrink = nearest_first[tries % len(nearest_first)]
        return self._tiling.tile_at(stir.centre, shrink, stir.box)
