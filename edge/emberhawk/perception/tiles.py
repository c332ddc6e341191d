"""The detector on overlapping parts of a frame, for flames that shrinking it would erase."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.detector import Detector, suppress

OVERLAP = 0.2  # of a tile
CUT_PX = 2


@dataclass(frozen=True)
class Tiled:
    """Looks at the whole frame, and then at `count` by `count` tiles."""

    detector: Detector
    count: int

    def __call__(self, bgr: Array) -> list[Sighting]:
        found = [*self.detector(bgr), *self._in_tiles(bgr)]
        boxes = [(x1, y1, x2 - x1, y2 - y1) for x1, y1, x2, y2 in (each.box for each in found)]
        spec, scores = self.detector.spec, [each.score for each in found]
        kinds = [spec.labels.index(each.label) for each in found]
        return [found[i] for i in suppress(boxes, scores, kinds, spec.overlap)]

    def _in_tiles(self, bgr: Array) -> Iterator[Sighting]:
        """What a tile's edge cuts is whole in the next tile, or big enough for the whole frame."""
        size = np.array(bgr.shape[1::-1])
        tile = np.ceil(size / (self.count - (self.count - 1) * OVERLAP)).astype(int)
        lefts, tops = np.linspace(0, size - tile, self.count).round().astype(int).T
        for left, top in product(lefts, tops):
            edges = np.array([left, top, left + tile[0], top + tile[1]])
            inner = edges != [0, 0, *size]
            for seen in self.detector(bgr[top : edges[3], left : edges[2]]):
                box = np.add(seen.box, [left, top] * 2).round(2)
                if not (inner & (np.abs(box - edges) < CUT_PX)).any():
                    yield seen.model_copy(update={"box": tuple(box.tolist())})
