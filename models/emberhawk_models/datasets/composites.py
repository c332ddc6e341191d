"""Flame and smoke pasted on aerial backgrounds, since boxed pictures come from the ground."""

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array
from emberhawk_models.datasets.decoys import with_decoys
from emberhawk_models.datasets.stills import FIRE, SMOKE, Still

SMOKE_COLOURS = [(240, 235, 230), (225, 210, 195), (205, 190, 175), (170, 180, 190), (45, 45, 50)]
VISIBLE_CONTRAST = 70


def composites(boxed: list[Still], backgrounds: list[Still], count: int, seed: int) -> list[Still]:
    rng = np.random.default_rng(seed)
    flames = cut_out_flames(boxed)
    if not flames or not backgrounds:
        return []
    return [
        _compose(f"composite-{n}", backgrounds[rng.integers(len(backgrounds))].pixels, flames, rng)
        for n in range(count)
    ]


def _compose(name: str, background: Array, flames: list[Array], rng: Generator) -> Still:
    picture = with_decoys(background[:, :: rng.choice([-1, 1])], rng)
    night = rng.random() < 0.12
    picture *= rng.uniform(0.1, 0.35) if night else rng.uniform(0.7, 1.05)
    source = rng.uniform([0.12, 0.35], [0.88, 0.9]) * picture.shape[1::-1]
    boxes = []
    smoking = not night and rng.random() < 0.7
    if smoking:
        boxes.append([SMOKE, *_paste(picture, *_plume(picture, source, rng))])
    if not smoking or rng.random() < 0.6:
        spot_fires = rng.uniform(0.05, 0.95, (rng.integers(4), 2)) * picture.shape[1::-1]
        for at in (source, *spot_fires):
            flame = flames[rng.integers(len(flames))]
            boxes.append([FIRE, *_paste(picture, *_place(flame, picture.shape[:2], at, rng))])
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))]
    packed = cv2.imencode(".jpg", picture.clip(0, 255).astype(np.uint8), quality)[1]
    pixels = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return Still(name, pixels, True, np.array(boxes))


def _paste(picture: Array, colour: Array, opacity: Array) -> Array:
    """Blend in place, and give the box round what shows."""
    picture += (colour - picture) * opacity[..., None]
    x, y, width, height = cv2.boundingRect((opacity >= 0.25 * opacity.max()).astype(np.uint8))
    box: Array = np.array([x, y, x + width, y + height]) / np.tile(picture.shape[1::-1], 2)
    return box


def cut_out_flames(boxed: list[Still]) -> list[Array]:
    """BGRA cut-outs of the boxed flames that stand clear of their surroundings."""
    found = []
    for still in boxed:
        corners = still.boxes[still.boxes[:, 0] == FIRE, 1:] * np.tile(still.pixels.shape[1::-1], 2)
        for x1, y1, x2, y2 in corners.astype(int):
            if min(x1, y1) < 4 or not 24 <= min(x2 - x1, y2 - y1) <= 160:
                continue
            crop = still.pixels[y1 - 4 : y2 + 4, x1 - 4 : x2 + 4].astype(np.float32)
            red, blue = crop[..., 2], crop[..., 0]
            warm = np.maximum(((red - blue - 40) / 50).clip(0, 1), red > 248)
            opacity = cv2.GaussianBlur(warm * ((red - 150) / 70).clip(0, 1), (3, 3), 0)
            rim = np.concatenate([opacity[0], opacity[-1], opacity[:, 0], opacity[:, -1]])
            if (
                rim.mean() < 0.02
                and opacity.mean() > 0.2
                and (red - blue)[opacity > 0.5].mean() > 90
            ):
                found.append(np.dstack([crop, opacity]))
    return found


def _place(flame: Array, shape: tuple[int, ...], at: Array, rng: Generator) -> tuple[Array, Array]:
    scale = np.exp(rng.uniform(np.log(0.03), np.log(0.2))) * max(shape) / max(flame.shape)
    small = cv2.resize(flame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre = np.array(small.shape[1::-1]) / 2
    move = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 30), 1)
    move[:, 2] += at - centre
    layer = cv2.warpAffine(small, move, (shape[1], shape[0]))
    return layer[..., :3], layer[..., 3]


def _noise(shape: tuple[int, ...], cell: float, rng: Generator) -> Array:
    """Fractal noise of unit spread whose coarsest lumps are `cell` pixels wide."""
    total = np.zeros(shape, np.float32)
    for octave in range(4):
        grid = [int(side * 2**octave / cell) + 2 for side in shape]
        lumps = rng.standard_normal(grid, dtype=np.float32)
        total += cv2.resize(lumps, shape[::-1], interpolation=cv2.INTER_CUBIC) * 0.55**octave
    return total / float(total.std())


def _plume(picture: Array, source: Array, rng: Generator) -> tuple[Array, Array]:
    """Smoke that leaves `source` dense and narrow, and widens and thins downwind."""
    shape = picture.shape[:2]
    length = rng.uniform(0.18, 0.75) * max(shape)
    heading = rng.normal(-np.pi / 2, 0.7) if rng.random() < 0.6 else rng.uniform(-np.pi, np.pi)
    rows, columns = np.indices(shape, dtype=np.float32)
    x, y = (columns - source[0]) / length, (rows - source[1]) / length
    along = x * np.cos(heading) + y * np.sin(heading)
    width = rng.uniform(0.02, 0.07) + rng.uniform(0.1, 0.35) * along.clip(0)
    across = y * np.cos(heading) - x * np.sin(heading) + rng.normal(0, 0.2) * along**2
    across = across / width + 0.3 * _noise(shape, length / 5, rng)
    along += 0.3 * width * _noise(shape, length / 5, rng)
    billows = _noise(shape, length / rng.uniform(4, 10), rng)
    density = np.exp(-(across**2) + 0.4 * billows) * (along / 0.04 + 1).clip(0, 1)
    opacity = 1 - np.exp(-rng.uniform(1.8, 7) * density * (1 - along).clip(0, 1) ** 1.3)
    relief = billows - np.roll(billows, (2, 3), (0, 1))
    shade = 1 + rng.uniform(0, 1) * (0.06 * relief + 0.04 * billows)
    behind = np.average(picture.mean(2), weights=opacity)
    colour = rng.choice([c for c in SMOKE_COLOURS if abs(np.mean(c) - behind) > VISIBLE_CONTRAST])
    return colour * rng.uniform(0.9, 1.05) * shade[..., None], opacity
