"""The detector on boxed pictures, and on aerial ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from ultralytics.utils.metrics import ap_per_class

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.detector import Detector
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk_models.datasets.stills import Still, boxed, unboxed
from emberhawk_models.detector.model import LABELS
from emberhawk_models.evaluation import plots
from emberhawk_models.evaluation.scores import Figures, flag_shares, share

FAINTEST = 0.001
CUTS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7)
NOTHING = len(LABELS)  # the class of a miss, and the truth of a false box


@dataclass(frozen=True)
class Judged:
    """`truths` are the still's boxes in pixels, and `found` is best first."""

    still: Still
    truths: Array
    found: list[Sighting]

    @classmethod
    def of(cls, still: Still, detector: Detector) -> "Judged":
        still = still.for_input(max(detector.spec.height, detector.spec.width))
        pixels = still.pixels
        return cls(still, still.boxes[:, 1:] * np.tile(pixels.shape[1::-1], 2), detector(pixels))

    @property
    def score(self) -> float:
        return self.found[0].score if self.found else 0

    def matches(self, least: float = 0, any_class: bool = False) -> Array:
        """Rows of true class, class found and score. A box claims the truth it fits best."""
        kinds, free, rows = self.still.boxes[:, 0], np.ones(len(self.truths), bool), []
        found = [sighting for sighting in self.found if sighting.score > least]
        boxes = torch.tensor([s.box for s in found], dtype=torch.double).reshape(-1, 4)
        fits = box_iou(boxes, torch.tensor(self.truths)).numpy()
        for sighting, overlaps in zip(found, fits, strict=True):
            kind, truth = LABELS.index(sighting.label), NOTHING
            overlaps *= free & (any_class | (kinds == kind))
            if overlaps.max(initial=0) >= 0.5:
                free[overlaps.argmax()], truth = False, kinds[overlaps.argmax()]
            rows.append([truth, kind, sighting.score])
        return np.reshape(rows + [[kind, NOTHING, 0] for kind in kinds[free]], (-1, 3))


def evaluate_detector(data: Path, split: str, bundle: Bundle, out: Path | None) -> Figures:
    detector = Detector(bundle, OnnxRuntime(), min_score=FAINTEST)
    ground, scenes, fire, clear = (
        [Judged.of(still, detector) for still in stills]
        for stills in (
            boxed(data, split),
            unboxed(data, "scenes", split),
            unboxed(data, "aerial/fire", split),
            unboxed(data, "aerial/clear", split),
        )
    )
    figures, curves = box_figures(ground)
    pictures = ground + scenes + fire + clear
    if out:
        if curves:
            plots.draw_curves(out / "detector-precision-recall.png", {"Detector": curves})
        _draw_errors(out, ground, pictures, detector.spec.min_score)
    return figures | {"aerial": _aerial(fire, clear), "pictures_over": _by_score(pictures)}


def box_figures(pictures: list[Judged]) -> tuple[Figures, dict[str, Array]]:
    """With each class's precision-recall curve. F1 is at the score that makes it largest."""
    rows = np.concatenate([np.zeros((0, 3)), *(each.matches() for each in pictures)])
    truths = rows[rows[:, 0] != NOTHING, 0]
    if not len(truths):
        return {"pictures": len(pictures)}, {}
    truth, said, scores = rows[rows[:, 1] != NOTHING].T
    measured = ap_per_class((truth == said)[:, None], scores, said, truths)
    f1, precisions, names = measured[4], measured[5], [LABELS[kind] for kind in measured[6]]
    figures = {"pictures": len(pictures), "mAP50": share(precisions), "F1": share(f1)}
    figures |= {f"AP50 {name}": share(p) for name, p in zip(names, precisions, strict=True)}
    return dict(figures), dict(zip(names, measured[-1], strict=False))


def _aerial(fire: list[Judged], clear: list[Judged]) -> Figures:
    scores = [each.score for each in clear]
    found = None
    if clear:
        cut = np.quantile(scores, 0.95, method="inverted_cdf")
        found = share([each.score > cut for each in fire])
    return {"fire": len(fire), "clear": len(clear), "found_at_5%_false": found}


def _by_score(pictures: list[Judged]) -> Figures:
    """What each threshold would flag, to choose the manifest's from."""
    burning = np.array([each.still.burning for each in pictures], bool)
    scores = np.array([each.score for each in pictures])
    return {str(cut): flag_shares(scores > cut, burning) for cut in CUTS}


def _draw_errors(out: Path, ground: list[Judged], pictures: list[Judged], least: float) -> None:
    rows = np.concatenate([np.zeros((0, 3)), *(each.matches(least, True) for each in ground)])
    plots.draw_confusion(out / "detector-confusion.png", rows[:, 0], rows[:, 1], [*LABELS, "none"])
    ranked = sorted(pictures, key=lambda each: each.score)
    misses = [each for each in ranked if each.still.burning and each.score <= least]
    alarms = [each for each in ranked[::-1] if not each.still.burning and each.score > least]
    for name, worst in (("misses", misses), ("false-alarms", alarms)):
        sheet = [
            (each.still.name, each.still.pixels, each.found[:1], each.truths)
            for each in worst[: plots.SHEET_PICTURES]
        ]
        plots.draw_sheet(out / f"detector-{name}.png", sheet)
