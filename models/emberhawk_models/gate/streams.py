"""Cached backbone features of short shots, and streams spliced from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track
from safetensors.torch import load_file, save_file
from torch import Tensor

from emberhawk.frames import Array
from emberhawk.perception.tensors import fuse_clip, to_tensor
from emberhawk_models.datasets.stills import Still, fit
from emberhawk_models.datasets.video import Clip
from emberhawk_models.gate.model import CLIP_FRAMES, SIZES, Backbone
from emberhawk_models.gate.views import degrade, random_view
from emberhawk_models.run import Run

RATE_HZ = 15.0  # the frames a second that the gate counts in, whatever the camera gives
LAST_WEIGHT = 1.0
WINDOW = 64
SHOT = 4  # cached positions of a shot
LEAD_IN = max(CLIP_FRAMES) - 1
SHOTS_PER_CLIP = 8


@dataclass(frozen=True)
class Streams:
    """`features` is stream, position, action, feature: the clip that ends at that position."""

    features: Tensor
    burning: Tensor


@torch.no_grad()
def encode(backbone: Backbone, frames: list[Array], ends: range, last_weight: float) -> Tensor:
    """The features of every action's clip that ends at each of `ends`."""
    device = next(backbone.parameters()).device
    by_action = []
    for length, size in zip(CLIP_FRAMES, SIZES, strict=True):
        pairs = [(frames[max(end - length + 1, 0)], frames[end]) for end in ends]
        images = np.stack([to_tensor(fuse_clip(*pair, size, last_weight)) for pair in pairs])
        batch = torch.from_numpy(images).to(device, memory_format=torch.channels_last)
        by_action.append(torch.cat([backbone(part) for part in torch.split(batch, 8)]))
    return torch.stack(by_action, 1)


def cached_shots(
    run: Run, backbone: Backbone, stills: list[Still], clips: list[Clip], flights: int
) -> Streams:
    cache = run.folder / "shots.safetensors"
    if not cache.exists():
        rng = np.random.default_rng(run.seed)
        features, labels = [], []
        total = flights + SHOTS_PER_CLIP * len(clips)
        for frames, burning in track(_shots(stills, clips, flights, rng), "features", total):
            features.append(encode(backbone, frames, range(LEAD_IN, len(frames)), LAST_WEIGHT))
            labels.append([float(burning)] * SHOT)
        save_file({"features": torch.stack(features), "burning": torch.tensor(labels)}, cache)
    return Streams(**load_file(cache, run.device))


def _shots(
    stills: list[Still], clips: list[Clip], flights: int, rng: Generator
) -> Iterator[tuple[list[Array], bool]]:
    length = LEAD_IN + SHOT
    for clip in clips:
        frames = [(i, fit(p)) for i, p in clip.read(every=max(round(clip.fps / RATE_HZ), 1))]
        for start in np.linspace(0, len(frames) - length, SHOTS_PER_CLIP, dtype=int):
            if shot := frames[start : start + length] if len(frames) >= length else None:
                yield [pixels for _, pixels in shot], clip.burns_at(shot[-1][0])
    for index in rng.integers(len(stills), size=flights):
        still = stills[index]
        view, speed = random_view(still, rng), rng.normal(0, 0.008, 2)
        pixels = degrade(still.pixels, rng)
        views = [view.moved(speed * (n - LEAD_IN)) for n in range(length)]
        yield [view.render(pixels, 2 * SIZES[0]) for view in views], still.burning


def splice(shots: Streams, count: int, rng: Generator) -> Streams:
    """Windows in which fire comes and goes. A shot loops for as long as it is on."""
    chosen = np.zeros((count, WINDOW), int)
    for row in chosen:
        for cut in [0, *np.sort(rng.integers(WINDOW - 8, size=rng.integers(3)))]:
            row[cut:] = rng.integers(len(shots.burning))
    at = torch.from_numpy(chosen), torch.from_numpy(rng.integers(SHOT, size=chosen.shape))
    return Streams(shots.features[at], shots.burning[at])
