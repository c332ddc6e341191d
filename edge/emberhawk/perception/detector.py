"""The YOLOv8-ECA detector: flame and smoke in an RGB frame."""

from dataclasses import dataclass

import numpy as np

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.tensors import letterbox, to_tensor
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

MAX_BOXES = 300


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

    def __call__(self, bgr: Array) -> list[Sighting]:
        fitted = self.fit(bgr)
        return self.read(self.infer(fitted), fitted)

    def fit(self, bgr: Array) -> Fitted:
        picture, scale, offset = letterbox(bgr, self.spec.height, self.spec.width)
        return Fitted(to_tensor(picture)[None], scale, offset, bgr.shape[1::-1])

    def infer(self, fitted: Fitted) -> Array:
        raw: Array = self._network({"image": fitted.tensor})["boxes"][0]
        return raw

    def read(self, raw: Array, fitted: Fitted) -> list[Sighting]:
        rows = raw.T[raw[4:].max(0) > self._min_score]
        if not len(rows):
            return []
        scores, kinds = rows[:, 4:].max(1), rows[:, 4:].argmax(1)
        boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
        kept = suppress(boxes, scores, kinds, self.spec.overlap)
        boxes = ((boxes.reshape(-1, 2, 2) - fitted.offset) / fitted.scale).clip(0, fitted.size)
        return [
            Sighting(
                label=self.spec.labels[kinds[i]],
                score=round(float(scores[i]), 4),
                box=boxes[i].round(2).ravel().tolist(),
            )
            for i in kept
            if (boxes[i, 1] > boxes[i, 0]).all()  # not wholly in the padding
        ]


def suppress(boxes: Array, scores: Array, kinds: Array, overlap: float) -> list[int]:
    """Non-maximum suppression within each class. Gives the indices to keep, best first."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    waiting = np.argsort(-scores, kind="stable")
    kept: list[int] = []
    while len(waiting) and len(kept) < MAX_BOXES:
        best, rest = waiting[0], waiting[1:]
        kept.append(int(best))
        low = np.maximum(boxes[rest, :2], boxes[best, :2])
        shared = (np.minimum(boxes[rest, 2:], boxes[best, 2:]) - low).clip(0).prod(1)
        same = shared > overlap * (areas[rest] + areas[best] - shared)
        waiting = rest[~(same & (kinds[rest] == kinds[best]))]
    return kept
