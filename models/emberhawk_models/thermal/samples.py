"""Labelled patches, cut by the aircraft's own code from frames as other cameras might give them."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track

from emberhawk.errors import InputError
from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import PATCH, HeatMap
from emberhawk_models.datasets import thermal
from emberhawk_models.datasets.pairs import pairs
from emberhawk_models.datasets.thermal import CLEAR, FLAME, UNKNOWN, LabelledHeat
from emberhawk_models.thermal.gain import auto_gain, log_uniform, recorded
from emberhawk_models.thermal.synthetic import RAW_SHARE, Stock, burning, evenly_burning, fire_free

# Each source, and how many varied copies are made of each of its frames.
SOURCES = (
    (thermal.firesentry, 6),
    (thermal.flame_t, 24),
    (thermal.hit_uav, 4),
    (thermal.flame3, 25),
)
SCENES = {fire_free: 14, burning: 8, evenly_burning: 3}  # made for each real frame
MOST_SCENE_FRAMES = 600  # more real frames than this bring no more made scenes
HELD_OUT_SHARE = 0.3  # judging needs fewer
MOST_PAIRS = 600  # of each class: FLAME 2 has 53,451, at 30 a second
PAIR_COPIES, MOST_PAIR_COPIES = 25, 3600  # of each, and in all
DIMMEST_FRONT = 195
LEAST_FIRE_HEAT = 2  # a raw fire that rises by fewer of the ground's ranges looks like a warm rock
MOST_PER_FRAME = {CLEAR: 10, FLAME: 5}  # so that long fronts do not drown small fires

Item = TypeVar("Item")


def labelled_patches(frame: LabelledHeat) -> tuple[Array, Array]:
    """The labels only pick and name the patches; nothing of them goes into one."""
    heat_map = HeatMap.of(frame.heat)
    peaks = heat_map.peaks()
    labels = frame.labels[tuple(peaks.T * heat_map.shrink)]
    return heat_map.patches(peaks[labels != UNKNOWN]), labels[labels != UNKNOWN]


def training_patches(data: Path, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    sources = _sources(data, "train")
    real = [frame for frames, _ in sources for frame in frames]
    copied = [frame for frames, copies in sources for frame in frames * copies]
    shown = (varied(frame, rng) for frame in _tracked(copied, "real frames"))
    made = _made_scenes(data, "train", real, 1, rng)
    return _joined([_some_patches(frame, rng) for frame in chain(shown, made)])


def held_out_patches(data: Path, split: str, seed: int) -> tuple[Array, Array]:
    """Those of a split's frames as they are, and of scenes made from them."""
    rng = np.random.default_rng(seed)
    real = [frame for frames, _ in _sources(data, split) for frame in frames]
    made = _made_scenes(data, split, real, HELD_OUT_SHARE, rng)
    return _joined([_some_patches(frame, rng) for frame in chain(real, made)])


def _sources(data: Path, split: str) -> list[tuple[list[LabelledHeat], int]]:
    """The frames of each source, and how many copies of each to train on."""
    sources = [([*read(data, split)], copies) for read, copies in SOURCES]
    paired = [pair.labelled() for pair in pairs(data, split, MOST_PAIRS)]
    sources.append((paired, min(PAIR_COPIES, MOST_PAIR_COPIES // max(len(paired), 1))))
    for label in (CLEAR, FLAME):
        if not any(label in frame.labels for frames, _ in sources for frame in frames):
            raise InputError(f"{data / 'thermal'}: {split} needs frames with and without fire")
    return sources


def _made_scenes(
    data: Path, split: str, real: list[LabelledHeat], share: float, rng: Generator
) -> Iterator[LabelledHeat]:
    stock = Stock.of(data, split, real, rng)
    makers = [make for make, count in SCENES.items() for _ in range(count)]
    rounds = math.ceil(share * min(len(real), MOST_SCENE_FRAMES))
    for make in _tracked(makers * rounds, "made scenes"):
        yield make(stock, rng, raw=rng.random() < RAW_SHARE)


def _tracked(items: list[Item], title: str) -> Iterable[Item]:
    return track(items, title, console=Console(stderr=True), transient=True)


def _joined(cut: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    patches, labels = zip(*cut, strict=True)
    return np.concatenate(patches), np.concatenate(labels)


def _some_patches(frame: LabelledHeat, rng: Generator) -> tuple[Array, Array]:
    """A few of each class, of those that the aircraft would judge. Dim ones are many and easy."""
    heat_map = HeatMap.of(frame.heat)
    peaks = heat_map.promising(heat_map.peaks())
    brightness = heat_map.level[tuple(peaks.T)] + rng.uniform(0, 0.3, len(peaks))
    peaks = peaks[np.argsort(-brightness)]
    labels = frame.labels[tuple(peaks.T * heat_map.shrink)]
    kept = [np.flatnonzero(labels == label)[:most] for label, most in MOST_PER_FRAME.items()]
    chosen = np.concatenate(kept)
    return heat_map.patches(peaks[chosen]).astype(np.float16), labels[chosen]


def varied(frame: LabelledHeat, rng: Generator) -> LabelledHeat:
    """Another range, framing and gain."""
    kept = rng.uniform(0.6, 1, 2) * frame.labels.shape
    top, left = rng.uniform(0, frame.labels.shape - kept)
    crop = np.s_[int(top) : int(top + kept[0]), int(left) : int(left + kept[1])]
    size = np.maximum(kept[::-1] * log_uniform(rng, 0.6, 1.5), PATCH).astype(int).tolist()
    values = cv2.resize(frame.heat.values[crop], size, interpolation=cv2.INTER_LINEAR)
    labels = cv2.resize(frame.labels[crop], size, interpolation=cv2.INTER_NEAREST_EXACT)
    if frame.heat.unit == "level":
        return _regained(values, labels, rng)
    if (labels == CLEAR).any():
        coldest, warmest = np.percentile(values[labels == CLEAR][::7], [1, 99])
        faint = values.max() - warmest < LEAST_FIRE_HEAT * (warmest - coldest)
        if faint and frame.heat.unit == "count":
            labels[labels == FLAME] = UNKNOWN
        if rng.random() < 0.5:
            return LabelledHeat(Heat(auto_gain(values, rng), "level"), labels)
    return LabelledHeat(Heat(values, frame.heat.unit), labels)


def _regained(values: Array, labels: Array, rng: Generator) -> LabelledHeat:
    """An 8-bit frame through a slightly different curve."""
    black = rng.uniform(0, 0.15) * (rng.random() < 0.4)
    level = (values / 255) ** float(np.exp(rng.normal(0, 0.2))) * rng.uniform(0.9, 1.2)
    values = recorded(black + (1 - black) * level, rng)
    # A front dimmed that far is no different from sunlit ground.
    labels[(labels == FLAME) & (values <= DIMMEST_FRONT)] = UNKNOWN
    return LabelledHeat(Heat(values, "level"), labels)
