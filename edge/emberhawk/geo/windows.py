"""The parts of a frame that the detector is shown: all of it, or a tile at some resolution."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from emberhawk.frames import Array
from emberhawk.messages import Sighting

Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in a frame's pixels
Size = tuple[int, int]  # width and height

MARGIN = 12  # detector pixels: what lies nearer to a tile's edge may be cut by it
LEAST_GAIN = 1.6  # tiles are used where they magnify this much more than the whole frame does


def size_of(pixels: Array) -> Size:
    return pixels.shape[1], pixels.shape[0]


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_area(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


@dataclass(frozen=True)
class Window:
    """A box that the detector is shown, with `shrink` frame pixels across one of its own.

    `aim` is the suspect that it was chosen for, if any.
    """

    box: tuple[int, int, int, int]
    shrink: float
    whole: bool = False
    aim: Box | None = None

    def holds(self, point: Array) -> bool:
        left, top, right, bottom = self.box
        return bool(left <= point[0] < right and top <= point[1] < bottom)

    def inner(self, frame: Size, margin_px: int = MARGIN) -> Box:
        """The part in which a small fire is whole."""
        margin = margin_px * self.shrink
        left, top, right, bottom = self.box
        return (
            left + margin * (left > 0),
            top + margin * (top > 0),
            right - margin * (right < frame[0]),
            bottom - margin * (bottom < frame[1]),
        )

    def cut(self, pixels: Array) -> Array:
        left, top, right, bottom = self.box
        return pixels[top:bottom, left:right]


@dataclass(frozen=True)
class Tiling:
    """The windows of frames of one size, for a detector of one input size."""

    frame: Size
    detector: Size
    tiled: bool = True

    @property
    def whole(self) -> Window:
        shrink = max(self.frame[0] / self.detector[0], self.frame[1] / self.detector[1])
        return Window((0, 0, *self.frame), shrink, whole=True)

    @property
    def shrinks(self) -> list[int]:
        """Of the tiles: the camera's own resolution, half of it, and so on while that is a gain."""
        levels = math.floor(math.log2(self.whole.shrink / LEAST_GAIN)) + 1
        return [2**level for level in range(levels if self.tiled else 0)]

    def tile_size(self, shrink: int) -> Array:
        size: Array = np.minimum(np.multiply(self.detector, shrink), self.frame)
        return size

    def inner_size(self, shrink: int) -> Array:
        size = self.tile_size(shrink)
        inner: Array = np.maximum(size - 2 * MARGIN * shrink, size / 2)
        return inner

    def tile_at(self, centre: Array, shrink: int, aim: Box | None = None) -> Window:
        """As near to this centre as the frame's edges allow."""
        size = self.tile_size(shrink)
        left, top = (centre - size / 2).clip(0, self.frame - size).round().astype(int).tolist()
        return Window((left, top, left + int(size[0]), top + int(size[1])), shrink, aim=aim)

    def everything(self) -> list[Window]:
        """The whole frame, and tiles that cover it at each resolution, coarsest first."""
        return [self.whole, *(t for shrink in self.shrinks[::-1] for t in self.grid(shrink))]

    def grid(self, shrink: int) -> list[Window]:
        size = self.tile_size(shrink)
        counts = np.ceil((self.frame - size) / self.inner_size(shrink)).astype(int) + 1
        spans = zip(size / 2, self.frame - size / 2, counts, strict=True)
        across, down = (np.linspace(first, last, count) for first, last, count in spans)
        return [self.tile_at(np.array([x, y]), shrink) for y, x in product(down, across)]


@dataclass(frozen=True)
class Findings:
    """What one look examined, and its sightings, each with the window that it was found in."""

    windows: list[Window]
    found: dict[Sighting, Window]

    @classmethod
    def in_whole_frame(cls, size: Size, sightings: list[Sighting]) -> "Findings":
        whole = Window((0, 0, *size), 1, whole=True)
        return cls([whole], dict.fromkeys(sightings, whole))
