"""The YOLOv8-ECA detector: flame and smoke in an RGB frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.tensors import Pair, letterbox
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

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
        (x1, x2), (y1, y2) = self._edges(box, 0), self._edges(box, 1)
        return x1, y1, x2, y2

    def _edges(self, box: list[float], axis: int) -> list[float]:
        centre, half = box[axis] - self.offset[axis], box[axis + 2] / 2
        edges = ((centre - half) / self.scale[axis], (centre + half) / self.scale[axis])
        return [round(min(max(edge, 0), self.size[axis]), 2) for edge in edges]


class Detector:
    def __init__(self, bundle: Bundle, backend: Backend, min_score: float | None = None) -> None:
        self.spec = bundle.manifest.detector
        self._network = backend.load(bundle, self.spec.graph, self.spec.weights)
        self._min_score = self.spec.min_score if min_score is None else min_score
        self._tensor = np.empty((1, 3, self.spec.height, self.spec.width), np.float32)

    def __call__(self, bgr: Array) -> list[Sighting]:
        fitted = self.fit(bgr)
        return self.read(self.infer(fitted), fitted)

    def fit(self, bgr: Array) -> Fitted:
        """The next call overwrites the tensor."""
        return Fitted(self._tensor, *letterbox(bgr, self._tensor[0]), bgr.shape[1::-1])

    def infer(self, fitted: Fitted) -> Array:
        raw: Array = self._network({"image": fitted.tensor})["boxes"][0]
        return raw

    def read(self, raw: Array, fitted: Fitted) -> list[Sighting]:
        """Few boxes pass the least score, and for so few, lists are faster than arrays."""
        rows = raw.T[raw[4:].max(0) > self._min_score].tolist()
        rows = [row for row in rows if math.isfinite(sum(row))]  # FP16 can overflow
        scores = [max(row[4:]) for row in rows]
        kinds = [row.index(score, 4) - 4 for row, score in zip(rows, scores, strict=True)]
        boxes = [(x - width / 2, y - height / 2, width, height) for x, y, width, height, *_ in rows]
        return [
            Sighting(label=self.spec.labels[kinds[i]], score=round(scores[i], 4), box=box)
            for i in suppress(boxes, scores, kinds, self.spec.overlap)
            if (box := fitted.in_frame(rows[i]))[2] > box[0] and box[3] > box[1]  # not in padding
        ]


def suppress(boxes: list[Rect], scores: list[float], kinds: list[int], overlap: float) -> list[int]:
    """Non-maximum suppression within each class. Gives the indices to keep, best first."""
    if len(boxes) < 2:
        return list(range(len(boxes)))
    apart = [(x + CLASS_SHIFT * kind, *rest) for (x, *rest), kind in zip(boxes, kinds, strict=True)]
    return [int(index) for index in cv2.dnn.NMSBoxes(apart, scores, 0, overlap)[:MAX_BOXES]]
