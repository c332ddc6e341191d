"""A camera that repeats itself: the same picture again is no new evidence."""

from collections.abc import Callable

import cv2
import numpy as np

from emberhawk.frames import Array, Frame
from emberhawk.geo.earth import offset
from emberhawk.geo.view import View

# A lossy encoder never repeats exactly. Its pictures are alike if no pixel differs by more than
# its noise, and all of them by far less than a small shift would make them.
ENCODER_NOISE = 48
SHIFT = 0.02  # of the picture's width
SHARE_OF_SHIFT = 0.3
# Travel that must change the picture.
TRAVEL_M = 8.0  # more than a GPS wanders
TRAVEL_SHARE = 0.08  # of the range
SHUTTER_S = 3.5  # a thermal camera repeats a frame for up to 3 s while it calibrates itself


class Repeats:
    """Notices when one camera shows the same picture again, and for how long: `frozen_s`."""

    def __init__(self, view_of: Callable[[Frame], View | None]) -> None:
        self.frozen_s = 0.0
        self._lost_earlier_s = 0.0
        self._view_of = view_of
        self._last: Frame | None = None
        self._first_alike: tuple[Frame, View] | None = None

    @property
    def lost_s(self) -> float:
        """For how long in all it has been frozen, leaving out a shutter's pauses."""
        return self._lost_earlier_s + (self.frozen_s if self.frozen_s > SHUTTER_S else 0)

    def examined(self, frame: Frame, view: View | None) -> None:
        """Note the frame that later ones are compared with."""
        self._last = frame.kept()
        if view and not self._first_alike:
            self._first_alike = (self._last, view)

    def holds(self, frame: Frame) -> bool:
        """Whether this frame only repeats the last one that was examined."""
        last = self._last
        same = last and (_identical(last.pixels, frame.pixels) or self._should_differ(frame))
        if not same:
            self._lost_earlier_s = self.lost_s
        self.frozen_s = frame.t - last.t if last and same else 0
        return bool(same)

    def _should_differ(self, frame: Frame) -> bool:
        """Whether the picture has stayed as it was, while the ground went by."""
        if not (self._first_alike and _alike(self._first_alike[0].pixels, frame.pixels)):
            self._first_alike = None
            return False
        start = self._first_alike[1].here
        view = self._view_of(frame)
        if view is None or view.footprint is None:
            return False
        nearest_m = np.hypot(np.hypot(*view.footprint.T).min(), view.ground.clearance_m)
        travel_m = np.hypot(*offset(start.lat, start.lon, (view.here.lat, view.here.lon)))
        return bool(travel_m > max(TRAVEL_M, TRAVEL_SHARE * nearest_m))


def _identical(a: Array, b: Array) -> bool:
    """One row nearly always settles it. Bytes are compared, since NaN differs from itself."""
    middle = len(a) // 2
    return a.shape == b.shape and all(a[r].tobytes() == b[r].tobytes() for r in (middle, ...))


def _alike(a: Array, b: Array) -> bool:
    if a.shape != b.shape or not a.dtype == b.dtype == np.uint8:
        return False
    if cv2.norm(a, b, cv2.NORM_INF) > ENCODER_NOISE:
        return False
    shifted = np.roll(a, max(round(SHIFT * a.shape[1]), 1), 1)
    return cv2.norm(a, b, cv2.NORM_L1) < SHARE_OF_SHIFT * cv2.norm(a, shifted, cv2.NORM_L1)
