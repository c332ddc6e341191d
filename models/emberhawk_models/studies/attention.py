"""The four detectors on one budget: the two-stage paper's Tables VI and VII, and Figure 7."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import torch
from torch.utils.flop_counter import FlopCounterMode

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.perception.detector import Detector
from emberhawk.runtime.backend import Network
from emberhawk.runtime.bundle import Bundle, open_bundle
from emberhawk_models.datasets.stills import boxed
from emberhawk_models.detector.model import LABELS, STRIDE, load_detector
from emberhawk_models.detector.train import train_detector
from emberhawk_models.evaluation.detector import FAINTEST, Judged, box_figures
from emberhawk_models.evaluation.plots import draw_curves
from emberhawk_models.evaluation.scores import Figures
from emberhawk_models.recipes import Attention, DetectorRecipe
from emberhawk_models.run import Run


class Eager:
    """A back end that puts a model which was never exported behind the aircraft's own code."""

    name = "pytorch"

    def __init__(self, model: Any) -> None:
        self._model = model

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        return self._infer

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        pass

    @torch.no_grad()
    def _infer(self, inputs: dict[str, Array]) -> dict[str, Array]:
        return {"boxes": self._model(torch.from_numpy(inputs["image"]))[0].numpy()}


def compare_attention(run: Run, recipe: DetectorRecipe, split: str) -> Figures:
    if recipe.size % STRIDE:
        raise InputError(f"--size must be a multiple of {STRIDE}")
    rows: Figures = {}
    charts: dict[str, dict[str, Array]] = {label: {} for label in LABELS}
    for attention in get_args(Attention):
        own = replace(run, folder=run.folder / attention)
        train_detector(own, replace(recipe, attention=attention))
        rows[attention], curves = _measure(own.weights, run.data, split, recipe.size)
        for label, curve in curves.items():
            charts[label][attention] = curve
    draw_curves(run.folder / "precision-recall.png", charts)
    return rows


def _measure(weights: Path, data: Path, split: str, size: int) -> tuple[Figures, dict[str, Array]]:
    model, bundle = load_detector(weights).eval(), open_bundle()
    bundle.manifest.detector.height = bundle.manifest.detector.width = size
    detector = Detector(bundle, Eager(model), FAINTEST)
    figures, curves = box_figures([Judged.of(still, detector) for still in boxed(data, split)])
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, 640, 640))
    cost = {
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "gflops_at_640": round(counter.get_total_flops() / 1e9, 1),
    }
    return cost | figures, curves
