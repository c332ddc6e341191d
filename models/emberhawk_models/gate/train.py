"""The gate's three phases: backbone, GRU, policy. Each leaves the earlier ones frozen."""

from functools import partial
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import gumbel_softmax

from emberhawk.errors import InputError
from emberhawk_models.datasets.composites import composites
from emberhawk_models.datasets.stills import Still, unboxed
from emberhawk_models.datasets.video import clips
from emberhawk_models.fitting import fit
from emberhawk_models.gate.frames import SMOOTHING, train_backbone
from emberhawk_models.gate.model import STATE, Gate
from emberhawk_models.gate.streams import Streams, cached, encode_shots, splice
from emberhawk_models.gate.walk import Chooser, at_random, walk
from emberhawk_models.recipes import GateRecipe
from emberhawk_models.run import Run
from emberhawk_models.teacher.lessons import taught, training_pictures
from emberhawk_models.weights import load_imagenet, load_weights

BATCH = 24
HOTTEST, COLDEST = 5.0, 0.1  # Gumbel-softmax temperatures


class StreamLearner:
    def __init__(self, gate: Gate, shots: Streams, recipe: GateRecipe) -> None:
        self.gate, self.shots, self.recipe = gate, shots, recipe
        # Streams never start afresh, so the GRU meets the states of a long flight.
        self.carried = shots.features.new_zeros(BATCH, STATE)

    def memory_losses(self, _: float, rng: Generator) -> dict[str, Tensor]:
        losses = self._losses(at_random, rng)
        return {name: losses[name] for name in ("stream", "clip")}

    def policy_losses(self, done: float, rng: Generator) -> dict[str, Tensor]:
        temperature = HOTTEST * (COLDEST / HOTTEST) ** done
        return self._losses(partial(gumbel_softmax, tau=temperature, hard=True), rng)

    def _losses(self, choose: Chooser, rng: Generator) -> dict[str, Tensor]:
        streams = splice(self.shots, BATCH, rng)
        flown = walk(self.gate, streams, self.carried, choose, clip_mode=False)
        clip = walk(self.gate, streams, torch.zeros_like(self.carried), choose, clip_mode=True)
        self.carried = flown.state.detach()
        shares = torch.stack([flown.shares(), clip.shares()])
        costs = torch.cat([w.gflops() / w.live.sum(1) for w in (flown, clip)])
        ever = self.gate.memory.ever(clip.state)[:, 0]
        return {
            "stream": _classification(flown.logits[flown.live], flown.burning[flown.live]),
            "clip": _classification(ever, streams.burning.amax(1)),
            "balance": self.recipe.balance * (shares - 1 / shares.shape[1]).abs().sum(1).mean(),
            "cost": self.recipe.cost * costs.mean(),
        }


def _classification(logits: Tensor, burning: Tensor) -> Tensor:
    return cross_entropy(logits, burning.clamp(SMOOTHING, 1 - SMOOTHING)) / 2


def training_stills(run: Run) -> list[Still]:
    """Repeats weigh the few aerial and video pictures up against the many from the ground."""
    ground, rest = (taught(stills, run.teacher) for stills in training_pictures(run.data))
    clear = unboxed(run.data, "aerial/clear", "train")
    aerial = [still for still in rest if still.name.startswith("aerial-")]
    return [
        *ground,
        *rest,
        *[still for still in ground + rest + rest if not still.burning],
        *aerial * 2,
        *composites(ground, clear, len(ground) // 7, run.seed),
    ]


def train_gate(run: Run, recipe: GateRecipe) -> None:
    run.begin(recipe)
    gate, stills = starting_gate(run), training_stills(run)
    if len({still.burning for still in stills}) < 2:
        raise InputError(f"{run.data}: training needs pictures or video with and without fire")
    train_backbone(run, gate.backbone, stills, recipe.backbone)
    footage = clips(run.data, "train")
    make = partial(encode_shots, gate.eval(), stills, footage, recipe.flights, run.seed)
    train_streams(run, recipe, gate, cached(run.folder / "shots.safetensors", make, run.device))
    run.keep(gate)


def starting_gate(run: Run) -> Gate:
    gate = Gate()
    if isinstance(run.init, Path):
        load_weights(gate, run.init)
    elif run.init:
        load_imagenet(gate.backbone, "mobilenetv2_100.ra_in1k")
    return gate.to(run.device)


def train_streams(run: Run, recipe: GateRecipe, gate: Gate, shots: Streams) -> None:
    learner = StreamLearner(gate.requires_grad_(False), shots, recipe)
    fit(run, "memory", gate.memory.requires_grad_(), learner.memory_losses, recipe.memory)
    gate.requires_grad_(False)
    fit(run, "policy", gate.policy.requires_grad_(), learner.policy_losses, recipe.policy)
