"""Roofs, tents and bare soil in the colours of flame, to be drawn beside pasted flames.

Without them, the only small orange thing in an aerial training picture is a flame.
"""

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array

MOST = 7
SIZES = (0.015, 0.11)  # of the picture's longer side
SUBPIXEL_BITS = 4


def with_decoys(ground: Array, rng: Generator) -> Array:
    """They take on some of the ground's grain, so that smoothness does not give them away."""
    picture, sun = ground.copy(), rng.normal(0, 0.15, 2)
    for _ in range(rng.integers(MOST + 1)):
        centre = rng.uniform(0, picture.shape[1::-1])
        size = np.exp(rng.uniform(*np.log(SIZES))) * max(picture.shape)
        if rng.random() < 0.75:
            _roof(picture, centre, size, sun, rng)
        else:
            _soil(picture, centre, size, rng)
    grey = ground.mean(2, dtype=np.float32)
    grain = (grey - cv2.GaussianBlur(grey, (0, 0), 2.5)) * (picture != ground).any(2)
    grainy: Array = picture + np.float32(rng.uniform(0, 1.2)) * grain[..., None]
    return grainy.clip(0, 255)


def _roof(picture: Array, centre: Array, size: float, sun: Array, rng: Generator) -> None:
    """Two slopes, one of them lit, and a shadow."""
    sides = size, size * rng.uniform(0.45, 1)
    corners = cv2.boxPoints((centre.tolist(), sides, rng.uniform(0, 360)))
    corners = corners + rng.normal(0, 0.04 * size, corners.shape)
    ridge = (corners[[1, 0]] + corners[[2, 3]]) / 2
    colour = _warm(rng, (0.35, 0.9), (0.8, 1))
    _fill(picture, corners + sun * size, np.full(3, rng.uniform(20, 70)))
    _fill(picture, corners, colour)
    _fill(picture, np.vstack([corners[:2], ridge]), colour * rng.uniform(0.7, 1))


def _soil(picture: Array, centre: Array, size: float, rng: Generator) -> None:
    turns = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    reach = size * rng.uniform(0.3, 0.7, (len(turns), 1)) * rng.uniform(0.6, 1.2, 2)
    outline = centre + reach * np.column_stack([np.cos(turns), np.sin(turns)])
    _fill(picture, outline, _warm(rng, (0.3, 0.55), (0.7, 1)))


def _warm(rng: Generator, saturation: tuple[float, float], value: tuple[float, float]) -> Array:
    hsv = np.array([[[rng.uniform(5, 42), rng.uniform(*saturation), rng.uniform(*value)]]])
    colour: Array = 255 * cv2.cvtColor(hsv.astype(np.float32), cv2.COLOR_HSV2BGR)[0, 0]
    return colour


def _fill(picture: Array, outline: Array, colour: Array) -> None:
    points = (outline * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(picture, [points], colour.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)
