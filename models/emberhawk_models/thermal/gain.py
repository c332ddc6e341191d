"""What thermal cameras do to a scene on its way to 8 bits, varied so that no one way is learnt."""

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array
from emberhawk.perception.patches import percentiles

BINS = 2048


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blurred(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def auto_gain(scene: Array, rng: Generator, linear: bool = False) -> Array:
    """Levels from 0 to 255. Whatever the curve, the hottest thing in the scene is about white."""
    curve = _linear if linear else (_linear, _linear, _clipped, _equalised)[rng.integers(4)]
    level = curve(scene, rng) ** log_uniform(rng, 0.7, 1.35)
    if rng.random() < 0.4:  # detail enhancement
        level = level + rng.uniform(0.2, 1.2) * (level - blurred(level, rng.uniform(1, 2.5)))
    black = rng.uniform(0, 0.25) * (rng.random() < 0.4)
    white = 1 - rng.uniform(0, 0.1) * (rng.random() < 0.3)
    return recorded(black + (white - black) * level.clip(0, 1), rng)


def recorded(level: Array, rng: Generator) -> Array:
    """Levels from 0 to 1 as a video holds them: noisy, rounded and perhaps compressed."""
    noise = rng.standard_normal(level.shape, np.float32) * log_uniform(rng, 0.1, 2)
    pixels = (255 * level + noise).round().clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
        jpeg = cv2.imencode(".jpg", pixels, quality)[1]
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return np.asarray(pixels, np.float32)


def _linear(scene: Array, _: Generator) -> Array:
    return _stretched(scene, float(scene.min()), float(scene.max()))


def _clipped(scene: Array, rng: Generator) -> Array:
    """A share of the pixels at each end is given up."""
    percent = log_uniform(rng, 0.05, 4)
    return _stretched(scene, *percentiles(scene[::2, ::2], [percent, 100 - percent]))


def _equalised(scene: Array, rng: Generator) -> Array:
    """Plateau equalisation: common values get more levels, up to a limit."""
    linear = _linear(scene, rng)
    bins = (linear * (BINS - 1)).astype(np.intp)
    counts = np.bincount(bins.ravel(), minlength=BINS)
    total = np.minimum(counts, scene.size * log_uniform(rng, 0.0002, 0.01)).cumsum()
    equalised = (total / total[-1]).astype(np.float32)[bins]
    mixed: Array = equalised + rng.uniform(0.1, 0.7) * (linear - equalised)
    return mixed


def _stretched(scene: Array, black: float, white: float) -> Array:
    level: Array = ((scene - black) / max(white - black, 1e-6)).clip(0, 1)
    return level
