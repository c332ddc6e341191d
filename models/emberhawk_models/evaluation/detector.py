"""The detector on boxed pictures, and on aerial ones."""

from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from ultralytics.utils.metrics import ap_per_class

from emberhawk.frames import Array
from emberhawk.perception.detector import Detector
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk_models.datasets.stills import Still, boxed, unboxed
from emberhawk_models.evaluation.scores import Figures, share


def evaluate_detector(data: Path, split: str, bundle: Bundle) -> Figures:
    detector = Detector(bundle, OnnxRuntime(), min_score=0.001)
    stills = boxed(data, split)
    hits, scores, kinds = np.concatenate([_matches(detector, still) for still in stills]).T
    truths = np.concatenate([still.boxes[:, 0] for still in stills])
    precisions, classes = ap_per_class(hits[:, None] > 0, scores, kinds, truths)[5:7]
    return {
        "pictures": len(stills),
        "mAP50": share(precisions),
        "AP50": {
            detector.spec.labels[c]: share(p) for c, p in zip(classes, precisions, strict=True)
        },
        "aerial": _aerial(detector, data, split),
    }


def _matches(detector: Detector, still: Still) -> Array:
    """For each box found, best first: whether it claims a true box, its score and its class."""
    truths = torch.tensor(still.boxes[:, 1:] * np.tile(still.pixels.shape[1::-1], 2))
    free, rows = np.ones(len(truths), bool), []
    for sighting in detector(still.pixels):
        kind = detector.spec.labels.index(sighting.label)
        overlaps = box_iou(truths.new_tensor([sighting.box]), truths)[0].numpy()
        overlaps *= free & (still.boxes[:, 0] == kind)
        if hit := overlaps.max(initial=0) >= 0.5:
            free[overlaps.argmax()] = False
        rows.append([hit, sighting.score, kind])
    return np.array(rows).reshape(-1, 3)


def _aerial(detector: Detector, data: Path, split: str) -> Figures:
    fire, clear = (
        np.array(
            [
                max((s.score for s in detector(x.pixels)), default=0)
                for x in unboxed(data, kind, split)
            ]
        )
        for kind in ("aerial/fire", "aerial/clear")
    )
    cut = np.quantile(clear, 0.95, method="inverted_cdf") if len(clear) else 0
    return {"fire": len(fire), "clear": len(clear), "found_at_5%_false": share(fire > cut)}
