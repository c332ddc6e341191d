"""The simulated cameras' pictures."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array
from emberhawk.sim.flight import Eye
from emberhawk.sim.wildfire import EDGE_CELSIUS
from emberhawk.sim.world import Blaze, World

MAP_CELLS = 1536  # the map mirrors itself beyond its edges
CELL_M = 0.22
MESH = 16
GRASS = (60, 115, 85)
DRY_GRASS = (95, 150, 160)
CROWN = (35, 70, 38)
ASH = (30, 30, 34)
SMOKE = (228, 222, 215)
FLAME_HEAT = (0, 0.3, 0.55, 0.8, 1.1)
FLAME_COLOURS = ((10, 30, 130), (10, 75, 235), (20, 140, 255), (70, 210, 255), (190, 245, 255))
FLICKER_SHARE = 0.25  # of a flame's heat
FLICKER_RADII = 1.3
SCORCH_RADII = 1.9
DARKEST_SCORCH = 0.9
BURNT_DARKENING = 4
GLOWING_CELSIUS = 220.0
PUFFS = 26
PLUME_S = 5.0
WIND = np.array([2.2, 1.0, 2.5])


def _lumps(rng: Generator, size: int, *widths: int) -> Array:
    """Noise with lumps of each width, of unit spread."""
    layers = [rng.standard_normal((size // width + 2,) * 2, np.float32) for width in widths]
    total = np.sum(
        [cv2.resize(layer, (size, size), interpolation=cv2.INTER_CUBIC) for layer in layers], 0
    )
    lumps: Array = total / total.std()
    return lumps


def _blend(picture: Array, colour: Array | tuple[int, ...], opacity: Array) -> None:
    picture += (colour - picture) * opacity.clip(0, 1)[..., None]


@cache
def _textures() -> tuple[Array, Array, Array]:
    """The flames' flicker, the land's colours, and its warmth in degrees Celsius."""
    rng = np.random.default_rng(1)
    flicker = _lumps(rng, 512, 40, 20, 10)
    trees = (_lumps(rng, MAP_CELLS, 220, 30, 16) - 0.15) * 4
    leaves = _lumps(rng, MAP_CELLS, 14, 6, 3)
    land = np.full((MAP_CELLS, MAP_CELLS, 3), GRASS, np.float32)
    _blend(land, DRY_GRASS, 0.5 + 0.35 * _lumps(rng, MAP_CELLS, 300, 60))
    land *= 1 - 0.45 * np.roll(trees, (6, 5), (0, 1)).clip(0, 1)[..., None]
    _blend(land, CROWN, trees)
    land *= (1 + leaves * (0.05 + 0.17 * trees.clip(0, 1)))[..., None]
    return flicker, land.clip(0, 255).astype(np.uint8), 24 - 8 * trees.clip(0, 1) + leaves


def _flame_colours(heat: Array) -> Array:
    channels = zip(*FLAME_COLOURS, strict=True)
    return np.stack([np.interp(heat, FLAME_HEAT, channel) for channel in channels], -1)


def _sampled(texture: Array, points: Array) -> Array:
    cells = points / np.float32(CELL_M) + np.array([MAP_CELLS / 2, 0], np.float32)
    return cv2.remap(
        texture, cells[..., 0], cells[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


class Renderer:
    """Draws a world as a camera sees it."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._flicker, self._land, self._warmth = _textures()

    def rgb(self, eye: Eye, t: float) -> Array:
        points = self._ground_points(eye)
        picture = _sampled(self._land, points)
        if self._world.wildfire:
            rise = self._world.wildfire.rise_celsius(points, t)
            picture[rise > 0] //= BURNT_DARKENING
            flames = rise > GLOWING_CELSIUS
            picture[flames] = _flame_colours(rise[flames] / EDGE_CELSIUS / 1.5)
        for fire in self._world.fires:
            flame = self._flame(eye, fire, t)
            if flame:
                area, heat, scorch = flame
                patch = picture[area].astype(np.float32)
                _blend(patch, ASH, scorch)
                picture[area] = patch
            self._smoke(picture, eye, fire, t)
            if flame:
                patch = picture[area].astype(np.float32)
                _blend(patch, _flame_colours(heat), heat * 5)
                picture[area] = patch
        return picture

    def thermal(self, eye: Eye, t: float) -> Array:
        """In degrees Celsius. Smoke is clear to it."""
        points = self._ground_points(eye)
        picture = _sampled(self._warmth, points)
        if self._world.wildfire:
            picture += self._world.wildfire.rise_celsius(points, t)
        for fire in self._world.fires:
            flame = self._flame(eye, fire, t)
            if flame:
                area, heat, scorch = flame
                picture[area] += 30 * scorch + fire.celsius * heat.clip(0, 1.2) / 1.2
        return picture

    def _ground_points(self, eye: Eye) -> Array:
        """Rays through a coarse mesh find the hills; the pixels between are interpolated."""
        x, y = np.meshgrid(*((np.arange(side // MESH) + 0.5) * MESH for side in eye.size))
        rays = eye.directions(x, y)
        points = np.broadcast_to(eye.position, rays.shape)
        for _ in range(4):
            drop = self._world.height(points[..., 0], points[..., 1]) - eye.position[2]
            points = eye.position + rays * (drop / rays[..., 2])[..., None]
        mesh = np.pad(points[..., :2], [(1, 1), (1, 1), (0, 0)], "reflect", reflect_type="odd")
        return cv2.resize(mesh.astype(np.float32), None, fx=MESH, fy=MESH)[MESH:-MESH, MESH:-MESH]

    def _sprite(
        self, eye: Eye, centre: Array, radius_m: float, phase: float
    ) -> tuple[tuple[slice, slice], Array, Array] | None:
        """The pixels round a point: where they are, their distance in radii, and moving noise."""
        x, y, scale = eye.project(centre)
        radius = radius_m * scale
        (left, top), (right, bottom) = np.clip(
            np.add([x, y], [[-2 * radius], [2 * radius]]), 0, eye.size
        ).astype(int)
        if right <= left or bottom <= top:
            return None
        u, v = np.meshgrid(
            (np.arange(left, right) + 0.5 - x) / radius, (np.arange(top, bottom) + 0.5 - y) / radius
        )
        at = ((u * 30 + phase * 37) % 512).astype(int), ((v * 30 + phase * 90) % 512).astype(int)
        return np.s_[top:bottom, left:right], np.hypot(u, v), self._flicker[at]

    def _flame(
        self, eye: Eye, fire: Blaze, t: float
    ) -> tuple[tuple[slice, slice], Array, Array] | None:
        """Where the fire is in the picture, its heat from 0 to about 1, and the scorched ground."""
        sprite = self._sprite(
            eye, self._world.point(fire.east, fire.north), fire.radius_m, t + fire.north
        )
        if sprite is None:
            return None
        area, distance, noise = sprite
        flicker = noise * (distance < FLICKER_RADII)
        heat = (1 - FLICKER_SHARE) * (1 - distance**2) + FLICKER_SHARE * flicker
        scorch = (SCORCH_RADII - distance).clip(0, DARKEST_SCORCH)
        return area, heat, scorch

    def _smoke(self, picture: Array, eye: Eye, fire: Blaze, t: float) -> None:
        for puff in range(PUFFS):
            age = (t / PLUME_S + puff / PUFFS) % 1
            drift = WIND * PLUME_S * age + 2 * age * np.sin(puff * np.array([2.1, 3.7, 0]))
            centre = self._world.point(fire.east, fire.north) + drift
            sprite = self._sprite(eye, centre, fire.radius_m * (0.45 + age), puff)
            if sprite:
                area, distance, noise = sprite
                patch = picture[area].astype(np.float32)
                opacity = (
                    np.exp(-1.5 * distance**2 + 0.4 * noise) * 0.45 * (1 - age) * min(8 * age, 1)
                )
                _blend(patch, SMOKE, opacity)
                picture[area] = patch
