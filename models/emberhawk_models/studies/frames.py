"""Frame selection against uniform and random: the two-stage paper's Table I, Figures 5 and 6."""

from dataclasses import dataclass, replace
from typing import get_args

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.plots import panels
from emberhawk_models.evaluation.scores import Figures, share
from emberhawk_models.fitting import fit
from emberhawk_models.gate.model import Gate
from emberhawk_models.gate.selection import best, frame_scores
from emberhawk_models.gate.streams import WINDOW, windows_of
from emberhawk_models.recipes import Phase, Score
from emberhawk_models.run import Run
from emberhawk_models.studies.tsm import Tsm

BATCH = 4
METHODS = ("uniform", "random", *get_args(Score))


@dataclass(frozen=True)
class Budget:
    epochs: int
    size: int
    phase: Phase
    gate_sha256: str


@dataclass(frozen=True)
class Window:
    """`scores` has each frame's worth, for each method that ranks."""

    frames: Array
    burning: bool
    scores: dict[str, Array]

    def select(self, method: str, count: int) -> Array:
        evenly = ((np.arange(count) + 0.5) * WINDOW / count).astype(int)
        chosen = evenly if method == "uniform" else best(self.scores[method], count)
        frames: Array = self.frames[chosen]
        return frames


def compare_selection(
    run: Run, budget: Budget, gate: Gate, split: str, counts: list[int]
) -> Figures:
    run.begin(budget)
    train, held = (_windows(run, gate, each, budget.size) for each in ("train", split))
    rows = {
        method: {f"{n} frames": _accuracy(run, budget, method, n, train, held) for n in counts}
        for method in METHODS
    }
    figure, ((chart,),) = panels(1, 1, 6, 4)
    for method, row in rows.items():
        chart.plot(counts, list(row.values()), "o-", label=method)
    chart.set(xlabel="Frames selected", ylabel="Accuracy", xticks=counts)
    chart.legend()
    figure.savefig(run.folder / "selection.png")
    return {"windows": len(held), **rows}


def _windows(run: Run, gate: Gate, split: str, size: int) -> list[Window]:
    windows = []
    for frames, burning in windows_of(clips(run.data, split)):
        small = [cv2.resize(f, (size, size), interpolation=cv2.INTER_AREA) for f in frames]
        ranks = frame_scores(gate, frames) | {"random": torch.rand(WINDOW).numpy()}
        windows.append(Window(np.stack(small)[..., ::-1], any(burning), ranks))
    if not windows:
        raise InputError(f"{run.data / 'video'}: no {split} clip has {WINDOW} frames")
    return windows


def _accuracy(
    run: Run, budget: Budget, method: str, count: int, train: list[Window], held: list[Window]
) -> float | None:
    """Of a classifier that learns from, and then sees, only the frames selected."""
    own = replace(run, folder=run.folder / f"{method}-{count}")
    own.begin(budget)
    model = Tsm(count, run.init).to(run.device)
    model.train(not run.init)  # a batch shows four scenes: ImageNet's statistics are far better
    seen, unseen = (
        torch.from_numpy(np.stack([window.select(method, count) for window in windows]))
        for windows in (train, held)
    )
    burning = torch.tensor([float(window.burning) for window in train], device=run.device)

    def losses(_: float, rng: Generator) -> dict[str, Tensor]:
        chosen = rng.integers(len(train), size=BATCH).tolist()
        return {"class": cross_entropy(model(seen[chosen].to(run.device)), burning[chosen])}

    steps = -(-budget.epochs * len(train) // BATCH)
    fit(own, "tsm", model, losses, replace(budget.phase, steps=steps))
    with torch.no_grad():
        said = [bool(model.eval()(clip[None].to(run.device)) > 0) for clip in unseen]
    return share([flag == window.burning for flag, window in zip(said, held, strict=True)])
