"""The seeded, resumable training loop of the gate and the thermal classifier."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import Progress
from torch import Tensor, nn

from emberhawk_models.muon import Muon
from emberhawk_models.run import Run

SAVE_EVERY_S = 60
WARM_UP = 0.03
COOL_DOWN = 0.6

# Takes the share of the phase that is done, and gives named losses to be summed.
Losses = Callable[[float, Generator], dict[str, Tensor]]


def fit(run: Run, phase: str, learner: nn.Module, losses: Losses, steps: int, lr: float) -> None:
    """Each step has its own seed, so a resumed phase sees the batches it would have seen."""
    optimiser = Muon(learner, lr)
    checkpoint = run.folder / f"{phase}.pt"
    first = _resume(checkpoint, learner, optimiser)
    saved_at, recent = time.monotonic(), []
    with Progress(transient=True) as progress:
        task = progress.add_task(phase, total=steps, completed=first)
        for step in range(first, steps):
            rng = np.random.default_rng([run.seed, step])
            torch.manual_seed(int(rng.integers(2**31)))
            done = (step + 0.5) / steps
            for group in optimiser.param_groups:
                group["lr"] = lr * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)
            recent.append(_learn(optimiser, losses(done, rng)))
            progress.advance(task)
            if time.monotonic() - saved_at > SAVE_EVERY_S or step + 1 == steps:
                _save(checkpoint, learner, optimiser, step + 1)
                means = (f"{k} {np.mean([row[k] for row in recent]):.4f}" for k in recent[0])
                print(f"{phase} {step + 1}/{steps}: {', '.join(means)}", flush=True)
                saved_at, recent = time.monotonic(), []


def _learn(optimiser: Muon, losses: dict[str, Tensor]) -> dict[str, float]:
    values = {name: loss.item() for name, loss in losses.items()}
    if not math.isfinite(sum(values.values())):
        raise FloatingPointError(f"training diverged: {values}")
    optimiser.zero_grad()
    torch.autograd.backward(torch.stack(list(losses.values())).sum())
    optimiser.step()
    return values


def _resume(checkpoint: Path, learner: nn.Module, optimiser: Muon) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu")
    learner.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    return int(state["step"])


def _save(checkpoint: Path, learner: nn.Module, optimiser: Muon, step: int) -> None:
    draft = checkpoint.with_suffix(".tmp")
    state = {"model": learner.state_dict(), "optimiser": optimiser.state_dict(), "step": step}
    torch.save(state, draft)
    draft.replace(checkpoint)
