"""An RGB camera's tiles: the sweep, and those that follow small sightings and stirs."""

import math

from emberhawk.fires.tracks import Track
from emberhawk.frames import Frame
from emberhawk.geo.motion import MotionMeter, pixel_matrix
from emberhawk.geo.view import View
from emberhawk.geo.windows import Tiling, Window
from emberhawk.observing.curiosity import Curiosity
from emberhawk.observing.following import Follower
from emberhawk.perception.schedule import EARLY_S
from emberhawk.perception.sweep import Sweep


class Sweeper:
    """Chooses a few tiles at each step, for one camera with frames of one size."""

    def __init__(self, tiling: Tiling, tiles_per_s: float, step_s: float) -> None:
        self.tiling = tiling
        self.tiles_per_s = tiles_per_s
        self._step_s = step_s
        self._sweep = Sweep(tiling, tiles_per_s)
        self._follower = Follower(tiling, tiles_per_s)
        self._curiosity = Curiosity(tiling, tiles_per_s)
        self._meter = MotionMeter()
        self._stepped_t = -math.inf

    def not_before(self, slowdown: int = 1) -> float:
        """When the next step is due."""
        return self._stepped_t + self._step_s * slowdown - EARLY_S

    def step(self, frame: Frame, view: View | None, tracks: list[Track]) -> list[Window]:
        """The tiles to examine now. `tracks` must have been moved to this frame."""
        self._stepped_t = frame.t
        followed = self._follower.tiles(tracks, frame.t, self._step_s)
        motion = self._meter.advance(frame.pixels, view)
        matrix = pixel_matrix(motion, self.tiling.frame)
        stirring = self._curiosity.tiles(frame, matrix, tracks, self._step_s)
        return self._sweep.next_tiles(frame.t, motion, followed + stirring)
