"""Labelled patches, cut by the aircraft's own code from frames as other cameras might give them."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from emberhawk.errors import InputError
from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import HeatMap
from emberhawk_models.datasets import thermal
from emberhawk_models.datasets.pairs import pairs
from emberhawk_models.datasets.thermal import CLEAR, FLAME, UNKNOWN, LabelledHeat
from emberhawk_models.thermal.synthetic import ignited, roofed

# Each source, and how many varied copies are made of each of its frames.
SOURCES = (
    (thermal.firesentry, 10),
    (thermal.flame_t, 20),
    (thermal.hit_uav, 12),
    (thermal.flame3, 25),
)
IGNITED_COPIES, ROOFED_COPIES = 6, 4
MOST_PAIRS = 600  # of each class: FLAME 2 has 53,451, at 30 a second
PAIR_COPIES, MOST_PAIR_COPIES = 25, 3600  # of each, and in all
DIMMEST_FRONT = 180
PER_CLASS = 24  # from one frame


def labelled_patches(frame: LabelledHeat) -> tuple[Array, Array]:
    """The labels only pick and name the patches; nothing of them goes into one."""
    heat_map = HeatMap.of(frame.heat)
    peaks = heat_map.peaks()
    labels = frame.labels[tuple(peaks.T * heat_map.shrink)]
    return heat_map.patches(peaks[labels != UNKNOWN]), labels[labels != UNKNOWN]


def training_patches(data: Path, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    frames = [frame for read, copies in SOURCES for frame in [*read(data, "train")] * copies]
    calm = list(thermal.hit_uav(data, "train"))
    frames += [ignited(frame, rng) for frame in calm * IGNITED_COPIES]
    frames += [roofed(frame, rng) for frame in calm * ROOFED_COPIES]
    frames += _paired_frames(data)
    kept = []
    for frame in track(frames, "patches"):
        patches, labels = labelled_patches(varied(frame, rng))
        # Dim cells are many and easy: prefer the bright ones.
        order = np.argsort(-patches[:, 0, 16, 16] - rng.uniform(0, 0.4, len(labels)))
        for label in (CLEAR, FLAME):
            chosen = order[labels[order] == label][:PER_CLASS]
            kept.append((patches[chosen].astype(np.float16), labels[chosen]))
    if not all(any(label in labels for _, labels in kept) for label in (CLEAR, FLAME)):
        raise InputError(f"{data / 'thermal'}: training needs frames with and without fire")
    return np.concatenate([p for p, _ in kept]), np.concatenate([labels for _, labels in kept])


def _paired_frames(data: Path) -> list[LabelledHeat]:
    frames = [pair.labelled() for pair in pairs(data, "train", MOST_PAIRS)]
    return frames * min(PAIR_COPIES, MOST_PAIR_COPIES // max(len(frames), 1))


def varied(frame: LabelledHeat, rng: Generator) -> LabelledHeat:
    """Another range, framing and gain."""
    kept = rng.uniform(0.6, 1, 2) * frame.labels.shape
    (top, left), (height, width) = rng.uniform(0, frame.labels.shape - kept), kept
    crop = np.s_[int(top) : int(top + height), int(left) : int(left + width)]
    values, labels = frame.heat.values[crop], frame.labels[crop]
    size = (np.array(values.shape[::-1]) * np.exp(rng.uniform(-0.5, 0.4))).astype(int).tolist()
    values = cv2.resize(values, size, interpolation=cv2.INTER_LINEAR)
    labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if frame.heat.unit != "level":
        if rng.random() < 0.5 or not (labels == CLEAR).any():
            return LabelledHeat(Heat(values, frame.heat.unit), labels)
        values = _auto_gain(values, labels, rng)
    black = rng.uniform(0, 0.15) * (rng.random() < 0.4)
    level = (values / 255) ** float(np.exp(rng.normal(0, 0.2))) * rng.uniform(0.9, 1.2)
    noise = rng.standard_normal(level.shape, np.float32) * rng.uniform(0, 2)
    values = (255 * (black + (1 - black) * level) + noise).round().clip(0, 255)
    if frame.heat.unit == "level":  # a front dimmed that far is no different from sunlit ground
        labels[(labels == FLAME) & (values <= DIMMEST_FRONT)] = UNKNOWN
    return LabelledHeat(Heat(values, "level"), labels)


def _auto_gain(values: Array, labels: Array, rng: Generator) -> Array:
    """White sits anywhere between the warmest ground and the hottest pixel."""
    black, warmest = float(values.min()), float(values[labels == CLEAR].max())
    white = warmest + rng.uniform(0.1, 1) * (float(values.max()) - warmest)
    return (255 * (values - black) / max(white - black, 1e-6)).clip(0, 255)
