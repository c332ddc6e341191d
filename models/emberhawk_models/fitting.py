"""The seeded, resumable training loop of every model but the detector."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn
from torch.optim import SGD, Adam, Optimizer

from emberhawk_models.muon import Muon
from emberhawk_models.parallel import agree, rank
from emberhawk_models.recipes import Phase
from emberhawk_models.run import Run, say_finished

SAVE_EVERY_S = 60
WARM_UP = 0.03
COOL_DOWN = 0.6

# Takes the share of the phase that is done, and gives named losses to be summed.
Losses = Callable[[float, Generator], dict[str, Tensor]]


def fit(run: Run, name: str, learner: nn.Module, losses: Losses, phase: Phase) -> None:
    """Each step has its own seed, so a resumed phase sees the batches it would have seen."""
    optimiser, steps = _optimiser(learner, phase), phase.steps
    checkpoint = run.folder / f"{name}.pt"
    first = _resume(checkpoint, learner, optimiser)
    if first == steps and run.weights.exists():
        say_finished(run.folder)
    saved_at, recent = time.monotonic(), []
    with Progress(console=Console(stderr=True), transient=True, disable=rank() > 0) as progress:
        task = progress.add_task(name, total=steps, completed=first)
        for step in range(first, steps):
            rng = np.random.default_rng([run.seed, step, rank()])
            torch.manual_seed(int(rng.integers(2**31)))
            done = (step + 0.5) / steps
            for group in optimiser.param_groups:
                group["lr"] = rate(phase, done)
            recent.append(_learn(learner, optimiser, losses(done, rng)))
            progress.advance(task)
            if not rank() and (time.monotonic() - saved_at > SAVE_EVERY_S or step + 1 == steps):
                _save(checkpoint, learner, optimiser, step + 1)
                means = (f"{k} {np.mean([row[k] for row in recent]):.4f}" for k in recent[0])
                print(f"{name} {step + 1}/{steps}: {', '.join(means)}", file=sys.stderr, flush=True)
                saved_at, recent = time.monotonic(), []


def rate(phase: Phase, done: float) -> float:
    if phase.decays is None:
        return phase.lr * min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)
    return phase.lr * 0.1 ** sum(done >= share for share in phase.decays)


def _optimiser(learner: nn.Module, phase: Phase) -> Optimizer:
    if phase.optimiser == "muon":
        return Muon(learner, phase.lr, phase.weight_decay)
    if phase.optimiser == "sgd":
        return SGD(learner.parameters(), phase.lr, momentum=0.9, weight_decay=phase.weight_decay)
    return Adam(learner.parameters(), phase.lr, weight_decay=phase.weight_decay)


def _learn(learner: nn.Module, optimiser: Optimizer, losses: dict[str, Tensor]) -> dict[str, float]:
    values = {name: loss.item() for name, loss in losses.items()}
    if not math.isfinite(sum(values.values())):
        raise FloatingPointError(f"training diverged: {values}")
    optimiser.zero_grad()
    torch.autograd.backward(torch.stack(list(losses.values())).sum())
    agree(learner)
    optimiser.step()
    return values


def _resume(checkpoint: Path, learner: nn.Module, optimiser: Optimizer) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu")
    learner.load_state_dict(state["model"])
    optimiser.load_state_dict(state["optimiser"])
    return int(state["step"])


def _save(checkpoint: Path, learner: nn.Module, optimiser: Optimizer, step: int) -> None:
    draft = checkpoint.with_suffix(".tmp")
    state = {"model": learner.state_dict(), "optimiser": optimiser.state_dict(), "step": step}
    torch.save(state, draft)
    draft.replace(checkpoint)
