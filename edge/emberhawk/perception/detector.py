"""The YOLOv8-ECA detector: flame and smoke in an RGB frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.windows import Window, area, shared_area
from emberhawk.messages import Sighting
from emberhawk.perception.tensors import Pair, letterbox
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

FAINT_SHARE = 0.1  # of the least score, for the place that a tile was aimed at
MAX_BOXES = 300
CLASS_SHIFT = 1e5  # pixels: boxes of two classes then never overlap

Rect = tuple[float, float, float, float]  # left, top, width and height


@dataclass(frozen=True)
class Fitted:
    """A frame as the network takes it, and the way back to the frame's pixels, as (x, y)."""

    tensor: Array
    scale: Pair
    offset: Pair
    size: tuple[int, ...]

    def in_frame(self, box: list[float]) -> tuple[float, float, float, float]:
        """From centre and size in the tensor, to corners in the frame."""
        x1, x2 = self._edges(box, 0)
        y1, y2 = self._edges(box, 1)
        return x1, y1, x2, y2

    def _edges(self, box: list[float], axis: int) -> list[float]:
        centre = box[axis] - self.offset[axis]
        half = box[axis + 2] / 2
        edges = ((centre - half) / self.scale[axis], (centre + half) / self.scale[axis])
        return [round(min(max(edge, 0), self.size[axis]), 2) for edge in edges]


class Detector:
    """Proposes flame and smoke. `batched` runs several windows at once, if the bundle can."""

    def __init__(
        self,
        bundle: Bundle,
        backend: Backend,
        min_score: float | None = None,
        batched: bool = False,
    ) -> None:
        self.spec = bundle.manifest.detector
        self._network = backend.load(bundle, self.spec.graph, self.spec.weights)
        self._min_score = self.spec.min_score if min_score is None else min_score
        self._tensor = np.empty((1, 3, self.spec.height, self.spec.width), np.float32)
        self._batch_network = None
        if batched and self.spec.batch:
            self._batch_network = backend.load(bundle, self.spec.batch.graph, self.spec.weights)
            self._batch = np.zeros((self.spec.batch.size, *self._tensor.shape[1:]), np.float32)

    def __call__(self, bgr: Array) -> list[Sighting]:
        fitted = self.fit(bgr)
        return self.read(self.infer(fitted), fitted)

    def in_windows(self, bgr: Array, windows: list[Window]) -> list[list[Sighting]]:
        """For each window, its boxes in the frame's pixels, best first."""
        outputs = self._outputs([window.cut(bgr) for window in windows])
        pairs = zip(windows, outputs, strict=True)
        return [self._proposals(window, *output) for window, output in pairs]

    def _proposals(self, window: Window, raw: Array, fitted: Fitted) -> list[Sighting]:
        """A tile aimed at a suspect proposes even a faint box there, if it has no other."""
        found = _moved(self.read(raw, fitted), window)
        aim = window.aim
        if aim is None or any(shared_area(each.box, aim) for each in found):
            return found
        faint = _moved(self.read(raw, fitted, FAINT_SHARE * self._min_score), window)
        return found + [each for each in faint if shared_area(each.box, aim)][:1]

    def _outputs(self, cuts: list[Array]) -> Iterator[tuple[Array, Fitted]]:
        """The network's output for each picture. Each is good only until the next is asked for."""
        if self._batch_network is None or len(cuts) < 2:
            for cut in cuts:
                fitted = self.fit(cut)
                yield self.infer(fitted), fitted
            return
        for start in range(0, len(cuts), len(self._batch)):
            batch = [
                Fitted(self._batch, *letterbox(cut, planes), cut.shape[1::-1])
                for cut, planes in zip(cuts[start:], self._batch, strict=False)
            ]
            raws = self._batch_network({"image": self._batch})["boxes"]
            yield from zip(raws, batch, strict=False)

    def fit(self, bgr: Array) -> Fitted:
        """The next call overwrites the tensor."""
        return Fitted(self._tensor, *letterbox(bgr, self._tensor[0]), bgr.shape[1::-1])

    def infer(self, fitted: Fitted) -> Array:
        raw: Array = self._network({"image": fitted.tensor})["boxes"][0]
        return raw

    def read(self, raw: Array, fitted: Fitted, least: float | None = None) -> list[Sighting]:
        """Few boxes pass the least score, and for so few, lists are faster than arrays."""
        least = self._min_score if least is None else least
        rows = raw.T[raw[4:].max(0) > least].tolist()
        rows = [row for row in rows if math.isfinite(sum(row))]  # FP16 can overflow
        scores = [max(row[4:]) for row in rows]
        kinds = [row.index(score, 4) - 4 for row, score in zip(rows, scores, strict=True)]
        boxes = [(x - width / 2, y - height / 2, width, height) for x, y, width, height, *_ in rows]
        found = []
        for index in suppress(boxes, scores, kinds, self.spec.overlap):
            box = fitted.in_frame(rows[index])
            if area(box) > 0:  # else it lies in the padding
                label = self.spec.labels[kinds[index]]
                found.append(Sighting(label=label, score=round(scores[index], 4), box=box))
        return found


def _moved(sightings: list[Sighting], window: Window) -> list[Sighting]:
    corner = window.box[:2] * 2
    boxes = (np.add(each.box, corner).round(2).tolist() for each in sightings)
    pairs = zip(sightings, boxes, strict=True)
    return [each.model_copy(update={"box": tuple(box)}) for each, box in pairs]


def suppress(boxes: list[Rect], scores: list[float], kinds: list[int], overlap: float) -> list[int]:
    """Non-maximum suppression within each class. Gives the indices to keep, best first."""
    if len(boxes) < 2:
        return list(range(len(boxes)))
    apart = [(x + CLASS_SHIFT * kind, *rest) for (x, *rest), kind in zip(boxes, kinds, strict=True)]
    return [int(index) for index in cv2.dnn.NMSBoxes(apart, scores, 0, overlap)[:MAX_BOXES]]
