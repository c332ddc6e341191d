"""Fires and hot roofs drawn on fire-free thermal frames, since the data has few of either."""

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Heat
from emberhawk_models.datasets.thermal import CLEAR, FLAME, UNKNOWN, LabelledHeat


def ignited(frame: LabelledHeat, rng: Generator) -> LabelledHeat:
    """A fire-free aerial frame as raw counts, with compact fires far hotter than anything in it."""
    shape = frame.labels.shape
    fire = np.zeros(shape, np.float32)
    for centre in rng.uniform(0, shape[::-1], (rng.integers(2, 9), 2)):
        radius, strength = np.exp(rng.uniform(0.3, 3)), rng.uniform(0.6, 1)
        for offset in rng.normal(0, radius / 2, (rng.integers(1, 6), 2)):
            axes = (radius * rng.uniform(0.5, 1, 2)).astype(int).tolist()
            at = (centre + offset).astype(int).tolist()
            cv2.ellipse(fire, at, axes, rng.uniform(0, 180), 0, 360, strength, cv2.FILLED)
    glow = cv2.GaussianBlur(fire, (0, 0), rng.uniform(0.4, 3.5))
    glow = glow / glow.max().clip(1e-6)
    labels = np.select([glow > 0.35, glow < 0.01], [FLAME, CLEAR], UNKNOWN).astype(np.uint8)
    counts = frame.heat.values + glow * 255 * float(np.exp(rng.uniform(1, 3.5)))
    return LabelledHeat(Heat(counts, "count"), labels)


def roofed(frame: LabelledHeat, rng: Generator) -> LabelledHeat:
    """With roofs as the hottest things in view: evenly warm, straight-edged and without a halo."""
    ground = cv2.GaussianBlur(frame.heat.values, (0, 0), float(np.exp(rng.uniform(-1.5, 2))))
    roofs = np.zeros_like(ground)
    for centre in rng.uniform(0, ground.shape[::-1], (rng.integers(2, 7), 2)):
        width = np.exp(rng.uniform(np.log(14), np.log(80)))
        turn = rng.uniform(0, 90) * (rng.random() < 0.8)
        corners = cv2.boxPoints((centre.tolist(), (width, width * rng.uniform(1, 2.2)), turn))
        cv2.fillConvexPoly(roofs, corners.astype(np.int32), rng.uniform(0.8, 1))
    roofs = cv2.GaussianBlur(roofs, (0, 0), rng.uniform(0.1, 1.2))
    ground += (ground.mean() - ground) * roofs * rng.uniform(0.4, 1)
    counts = ground + roofs * float(np.ptp(ground)) * rng.uniform(1, 6)
    if rng.random() < 0.5:
        return LabelledHeat(Heat(counts, "count"), frame.labels)
    levels = 255 * (counts - counts.min()) / max(np.ptp(counts), 1e-6)
    return LabelledHeat(Heat(levels, "level"), frame.labels)
