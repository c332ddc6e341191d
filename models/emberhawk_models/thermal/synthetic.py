"""Made scenes: many grounds, with fires or warm things on them, as many cameras would show them.

The data has few places and fewer cameras. Heat here is in units of the ground's own range, which
is some 5 to 25 °C, because that ratio is all that a camera without degrees can show.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import percentiles
from emberhawk_models.datasets import thermal
from emberhawk_models.datasets.stills import unboxed
from emberhawk_models.datasets.thermal import BURNING_LEVEL, CLEAR, FLAME, UNKNOWN, LabelledHeat
from emberhawk_models.thermal.gain import auto_gain, blurred, log_uniform
from emberhawk_models.thermal.lookalikes import LOOKALIKES, glints, herd, somewhere

FIRE_HEAT = (9, 90)
WARM_HEAT = (0.6, 8)
EVEN_FIRE_HEAT = (12, 90)
# Raw counts hide nothing, so less will do: FLAME-T has real fires a few pixels wide from about 4.
RAW_FIRE_HEAT = (4, 60)
RAW_SMALL_WARM_HEAT = (0.3, 2)
RAW_SHARE = 0.2
SIDES = (160, 360)
UNBURNT_SIDE = 128
FLAME_SIDE = 128


@dataclass(frozen=True)
class Stock:
    """What one split's scenes are made from: fire-free grounds, and flames cut from real frames."""

    thermal: list[Array]
    colour: list[Array]
    flames: list[Array]

    @classmethod
    def of(cls, data: Path, split: str, frames: list[LabelledHeat], rng: Generator) -> "Stock":
        grounds = [ground for frame in frames for ground in _unburnt(frame, rng)]
        colour = [still.pixels for still in unboxed(data, "aerial/clear", split)]
        flames = [_cut_flame(frame, rng) for frame in frames if (frame.labels == FLAME).any()]
        return cls(grounds, colour, flames)

    def ground(self, rng: Generator, all_land: bool = False) -> Array:
        """From about 0 to 1. A colour picture is no thermal one, but it has the land's shapes."""
        shape = tuple(rng.integers(*SIDES, 2).tolist())
        kind = rng.random()
        if kind < 0.45 and self.thermal:
            values = _framed(self.thermal[rng.integers(len(self.thermal))], shape, rng)
            values = -values if rng.random() < 0.2 else values
        elif kind < 0.85 and self.colour:
            picture = _framed(self.colour[rng.integers(len(self.colour))], shape, rng)
            values = picture.astype(np.float32) @ rng.normal(0.3, 0.6, 3).astype(np.float32)
        else:
            values = mottle(shape, rng)
        low, high = percentiles(values[::3, ::3], [1, 99])
        ground = ((values - low) / max(high - low, 1e-6)).clip(-0.5, 2.5)
        if rng.random() < 0.5:  # mostly cool, with sunlit patches
            skew = rng.uniform(0.5, 3.5)
            ground = np.expm1(skew * ground.clip(max=1.25)) / float(np.expm1(skew))
        if rng.random() < 0.2 and not all_land:
            ground = _with_sky_or_water(ground, rng)
        return np.asarray(ground, np.float32)


def fire_free(stock: Stock, rng: Generator, raw: bool = False) -> LabelledHeat:
    """Ground alone, or with warm things on it."""
    scene = stock.ground(rng)
    for _ in range(rng.choice(3, p=[0.35, 0.5, 0.15])):
        scene = _with_lookalike(scene, rng, raw)
    return thermal.all_clear(_seen(scene, rng, raw))


def burning(stock: Stock, rng: Generator, raw: bool = False) -> LabelledHeat:
    """The same grounds, with fires far hotter than anything else on them."""
    scene = stock.ground(rng)
    if rng.random() < 0.2 and not raw:
        scene = _with_lookalike(scene, rng, raw)
    fire = np.zeros_like(scene)
    for _ in range(int(log_uniform(rng, 1, 6))):
        real = stock.flames and rng.random() < 0.55
        flame = stock.flames[rng.integers(len(stock.flames))] if real else drawn_flame(rng)
        _paste(fire, flame * rng.uniform(0.6, 1), rng)
    fire = blurred(fire, rng.uniform(0.3, 1))
    fire /= max(float(fire.max()), 1e-6)
    # Optics scatter a little of any heat, and a fire warms the ground and the air beside it.
    halo = blurred(fire, rng.uniform(2, 5)) * log_uniform(rng, 0.008, 0.3)
    labels = np.select([fire > 0.3, fire + halo < 0.002], [FLAME, CLEAR], UNKNOWN)
    scene = scene + (fire + halo) * log_uniform(rng, *RAW_FIRE_HEAT if raw else FIRE_HEAT)
    return LabelledHeat(_seen(scene, rng, raw), labels.astype(np.uint8))


def evenly_burning(stock: Stock, rng: Generator, raw: bool = False) -> LabelledHeat:
    """Fires with the plain shape of a warm thing, as when the sensor clips them.

    Only the flattened ground tells them apart, so the gain is one that shows it.
    """
    scene = stock.ground(rng)
    fire = np.zeros_like(scene)
    for _ in range(int(log_uniform(rng, 1, 6))):
        size = log_uniform(rng, 2, 50) * rng.uniform(0.6, 1, 2)
        outline = (somewhere(fire, rng).tolist(), size.tolist(), rng.choice([0, 20.0, 45, 70]))
        if rng.random() < 0.7:
            cv2.ellipse(fire, outline, 1, cv2.FILLED)
        else:
            cv2.fillConvexPoly(fire, cv2.boxPoints(outline).astype(np.int32), 1)
    labels = np.select([fire > 0, blurred(fire, 2) == 0], [FLAME, CLEAR], UNKNOWN)
    scene = scene + (log_uniform(rng, *EVEN_FIRE_HEAT) - scene) * fire
    return LabelledHeat(_seen(scene, rng, raw, linear=True), labels.astype(np.uint8))


def mottle(shape: tuple[int, ...], rng: Generator) -> Array:
    """Noise at several scales, from smooth to grainy, with a deviation of 1."""
    total = np.zeros(shape, np.float32)
    slope = rng.uniform(0, 1.2)
    finest = log_uniform(rng, 1.5, 8)
    for cell in (finest, 2.5 * finest, 6 * finest, 15 * finest):
        coarse = rng.standard_normal([int(side / cell) + 2 for side in shape], np.float32)
        total += cell**slope * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return total / float(total.std())


def drawn_flame(rng: Generator) -> Array:
    """A spot that is hottest at its heart, and ragged if it is large enough to show it."""
    radius = log_uniform(rng, 0.7, 14)
    reach = int(3 * radius) + 2
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
    distance = np.hypot(rows, columns * rng.uniform(1, 1.8)) / radius
    flame = np.exp(-(distance ** rng.uniform(1.6, 3)) / 2)
    ragged: Array = flame * np.exp(rng.uniform(0, 0.7) * mottle(flame.shape, rng))
    clips_at = float(ragged.max()) * min(rng.uniform(0.2, 1.8), 1)
    return (ragged / clips_at).clip(max=1)


def _with_sky_or_water(ground: Array, rng: Generator) -> Array:
    """Either is smooth and cold, so that the land beside it looks as if it glowed."""
    slope = np.linspace(-2, 2, len(ground), dtype=np.float32)[:, None]
    shore = slope + log_uniform(rng, 0.03, 1) * mottle(ground.shape, rng)
    land = blurred((shore > rng.uniform(-1.2, 1.4)).astype(np.float32), 0.8)
    cold = rng.uniform(0, 0.1) * slope - log_uniform(rng, 0.05, 2)
    mixed: Array = cold + land * (ground - cold)
    return mixed


def _with_lookalike(scene: Array, rng: Generator, raw: bool) -> Array:
    draw = LOOKALIKES[rng.integers(len(LOOKALIKES))]
    heat = log_uniform(rng, *RAW_SMALL_WARM_HEAT if raw and draw in (herd, glints) else WARM_HEAT)
    layer = np.zeros_like(scene)
    draw(layer, rng)
    layer = blurred(layer, log_uniform(rng, 0.2, 1.3))
    layer *= 1 + rng.uniform(0, 0.12) * mottle(layer.shape, rng)
    warmed: Array = scene + (heat + 1 - scene) * layer / max(float(layer.max()), 1e-6)
    return warmed


def _seen(scene: Array, rng: Generator, raw: bool, linear: bool = False) -> Heat:
    if rng.random() < 0.5:
        scene = blurred(scene, rng.uniform(0.4, 1.1))
    scene = scene + rng.standard_normal(scene.shape, np.float32) * log_uniform(rng, 0.002, 0.04)
    if raw:
        return Heat(3000 + 500 * scene, "count")
    return Heat(auto_gain(scene, rng, linear), "level")


def _framed(picture: Array, shape: tuple[int, ...], rng: Generator) -> Array:
    """A part of the picture, at another scale."""
    size = np.minimum(np.multiply(shape, log_uniform(rng, 0.7, 2)), picture.shape[:2]).astype(int)
    top, left = rng.integers(0, picture.shape[:2] - size + 1)
    part = picture[top : top + size[0], left : left + size[1]]
    return cv2.resize(part, np.minimum(shape, size * 3 // 2)[::-1].tolist())


def _unburnt(frame: LabelledHeat, rng: Generator) -> list[Array]:
    """The whole of a fire-free frame, or a fire-free square of a burning one."""
    clear = frame.labels == CLEAR
    if clear.all():
        return [frame.heat.values]
    if frame.heat.unit == "level":  # masks miss embers
        clear &= frame.heat.values < BURNING_LEVEL
    for _ in range(30):
        side = int(min(UNBURNT_SIDE * rng.uniform(1, 2.2), 0.7 * min(clear.shape)))
        top, left = rng.integers(0, np.subtract(clear.shape, side))
        square = np.s_[top : top + side, left : left + side]
        if side and clear[square].all():
            return [frame.heat.values[square]]
    return []


def _cut_flame(frame: LabelledHeat, rng: Generator) -> Array:
    """The heat round one burning pixel, from 0 to 1, fading out at the edges."""
    row, column = rng.choice(np.argwhere(frame.labels == FLAME))
    size = (FLAME_SIDE, FLAME_SIDE)
    values = cv2.getRectSubPix(frame.heat.values, size, (float(column), float(row)))
    ground = np.percentile(frame.heat.values[::4, ::4], 90)
    excess = (values - ground).clip(0)
    excess /= max(float(excess.max()), 1e-6)
    if frame.heat.unit == "level":  # undo the gain's curve, roughly
        excess **= 2
    fade = np.minimum(2 * np.hanning(FLAME_SIDE), 1)
    return np.asarray(excess * np.outer(fade, fade), np.float32)


def _paste(layer: Array, flame: Array, rng: Generator) -> None:
    middle = np.array(flame.shape[::-1]) / 2
    placing = cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(0, 360), rng.uniform(0.7, 1.5))
    placing[:, 2] += somewhere(layer, rng) - middle
    np.maximum(layer, cv2.warpAffine(flame, placing, layer.shape[::-1]), out=layer)
