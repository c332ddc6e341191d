"""The YOLOv8-ECA detector: flame and smoke in an RGB frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.tensors import letterbox
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

MAX_BOXES = 300
CLASS_SHIFT = 1e5  # pixels: boxes of two classes then never overlap
TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])


@dataclass(frozen=True)
class Fitted:
    """A frame as the network takes it, and the way back to the frame's pixels, as (x, y)."""

    tensor: Array
    scale: Array
    offset: Array
    size: tuple[int, ...]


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
        rows = raw.T[raw[4:].max(0) > self._min_score]
        if not len(rows):
            return []
        scores, kinds = rows[:, 4:].max(1), rows[:, 4:].argmax(1)
        boxes = rows[:, :4] @ TO_CORNERS
        kept = suppress(boxes, scores, kinds, self.spec.overlap)
        corners = (boxes[kept].reshape(-1, 2, 2) - fitted.offset) / fitted.scale
        inside = corners.clip(0, fitted.size).reshape(-1, 4).round(2).tolist()
        return [
            Sighting(label=self.spec.labels[kinds[i]], score=round(float(scores[i]), 4), box=box)
            for i, box in zip(kept, inside, strict=True)
            if box[2] > box[0] and box[3] > box[1]  # not wholly in the padding
        ]


def suppress(boxes: Array, scores: Array, kinds: Array, overlap: float) -> list[int]:
    """Non-maximum suppression within each class. Gives the indices to keep, best first."""
    apart = np.hstack([boxes[:, :2] + CLASS_SHIFT * kinds[:, None], boxes[:, 2:] - boxes[:, :2]])
    kept = cv2.dnn.NMSBoxes(apart.tolist(), scores.tolist(), 0, overlap)
    return [int(index) for index in kept[:MAX_BOXES]]
