"""The verifier: a pretrained network that judges a crop round each of the detector's proposals."""

import math

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.windows import Box, area, shared_area, size_of
from emberhawk.messages import Sighting
from emberhawk.perception.tensors import to_tensor
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle, VerifierSpec

CONTEXT = 1.8  # a crop's side, in sides of its box
LEAST_SIDE = 48  # pixels: a smaller crop shows nothing of what a speck lies on
MOST_STRETCH = 1.5  # of a crop's longer side over its shorter
# A proposal shares the verdict on a crop that holds this much of it, and is not far larger.
HELD_SHARE = 0.8
MOST_AREA_RATIO = 6


def crop_box(box: Box, size: tuple[int, int]) -> Box:
    """The part of a frame of this width and height that is judged for a proposal."""
    low, high = np.reshape(box, (2, 2))
    sides = np.maximum(CONTEXT * (high - low), LEAST_SIDE)
    sides = np.minimum(np.maximum(sides, sides.max() / MOST_STRETCH), size).round()
    left, top = ((low + high - sides) / 2).clip(0, size - sides).round().tolist()
    return left, top, left + sides[0], top + sides[1]


def cut_crop(bgr: Array, box: Box, side: int) -> Array:
    """The square picture that the network sees for a proposal. Training calls this too."""
    left, top, right, bottom = map(int, crop_box(box, size_of(bgr)))
    step = max(min(right - left, bottom - top) // (3 * side), 1)  # bounds a large crop's cost
    crop = bgr[top:bottom:step, left:right:step]
    method = cv2.INTER_AREA if len(crop) > side else cv2.INTER_LINEAR
    return cv2.resize(crop, (side, side), interpolation=method)


class Verifier:
    """Gives proposals their final scores, which weigh its own verdict and the detector's."""

    def __init__(self, bundle: Bundle, spec: VerifierSpec, backend: Backend, on_gpu: bool) -> None:
        self.spec = spec
        self._network = backend.load(bundle, spec.graph if on_gpu else spec.cpu_graph, spec.weights)

    def log_odds(self, bgr: Array, box: Box) -> float:
        """That the crop round this box shows flame or smoke."""
        crop = to_tensor(cut_crop(bgr, box, self.spec.size))
        return float(self._network({"crop": crop[None]})["log_odds"].item())

    def judge(self, bgr: Array, proposals: list[Sighting], most_crops: int) -> list[Sighting]:
        """`proposals` are best first. Those that the crops do not reach to are left out."""
        size = size_of(bgr)
        burning: list[tuple[Box, float]] = []
        judged = []
        for proposal in proposals:
            crop = crop_box(proposal.box, size)
            shared = (odds for other, odds in burning if _speaks_for(other, proposal.box, crop))
            log_odds = next(shared, None)
            if log_odds is None:
                if most_crops == 0:
                    continue
                most_crops -= 1
                log_odds = self.log_odds(bgr, proposal.box)
                if self._score(log_odds, proposal) >= self.spec.min_score:
                    burning.append((crop, log_odds))
            judged.append(proposal.model_copy(update={"score": self._score(log_odds, proposal)}))
        return judged

    def _score(self, log_odds: float, proposal: Sighting) -> float:
        own = min(max(proposal.score, 0.001), 0.999)
        total = log_odds + self.spec.detector_weight * math.log(own / (1 - own))
        return round(0.5 + 0.5 * math.tanh(total / 2), 4)


def _speaks_for(judged_crop: Box, box: Box, own_crop: Box) -> bool:
    held = shared_area(judged_crop, box) >= HELD_SHARE * area(box)
    return held and area(judged_crop) <= MOST_AREA_RATIO * area(own_crop)
