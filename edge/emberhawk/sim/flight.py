"""The simulated aircraft's true motion, and its camera's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emberhawk.frames import Array

LEVEL_FACING_NORTH = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])


@dataclass(frozen=True)
class State:
    """The aircraft at one instant. Angles are in degrees."""

    position: Array
    heading: float
    pitch: float = 0.0
    roll: float = 0.0

    def axes(self) -> Array:
        return turned(LEVEL_FACING_NORTH, self.heading, self.pitch, self.roll)


Flight = Callable[[float], State]


def turned(axes: Array, yaw: float, pitch: float, roll: float = 0) -> Array:
    """Rows are forward, right and down. Each angle swings one row towards another."""
    rows = axes.copy()
    for angle, swung, towards in ((yaw, 0, 1), (pitch, 2, 0), (roll, 1, 2)):
        cos = math.cos(math.radians(angle))
        sin = math.sin(math.radians(angle))
        rows[[swung, towards]] = np.array([[cos, sin], [-sin, cos]]) @ rows[[swung, towards]]
    return rows


def straight(start: Array, heading: float, speed: float, sway_deg: float = 1.0) -> Flight:
    """Level flight, nose a little down, swaying in the wind."""
    velocity = speed * turned(LEVEL_FACING_NORTH, heading, 0)[0]

    def state(t: float) -> State:
        yaw, pitch, roll = sway_deg * np.sin(np.array([0.7, 1.1, 1.7]) * t + [0, 1, 2])
        return State(start + velocity * t, heading + yaw, pitch - 3, roll)

    return state


def out_and_back(start: Array, length_m: float, apart_m: float, speed: float) -> Flight:
    """North for so far, a half circle to the right, and south again."""
    radius = apart_m / 2
    turn_from_s = length_m / speed
    turn_s = math.pi * radius / speed
    out = straight(start, 0, speed)
    back = straight(start + np.array([apart_m, length_m, 0]), 180, speed)

    def state(t: float) -> State:
        if t < turn_from_s:
            return out(t)
        if t > turn_from_s + turn_s:
            return back(t - turn_from_s - turn_s)
        angle = math.pi * (t - turn_from_s) / turn_s
        on_arc = [radius * (1 - math.cos(angle)), length_m + radius * math.sin(angle), 0]
        return State(start + on_arc, math.degrees(angle), -3)

    return state


@dataclass(frozen=True)
class Eye:
    """A pinhole camera at one instant."""

    position: Array
    axes: Array
    hfov_deg: float
    size: tuple[int, int]

    @cached_property
    def focal(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.hfov_deg) / 2)

    def project(self, point: Array) -> tuple[float, float, float]:
        """The point's x and y in the picture, and the pixels in a metre there: negative behind."""
        forward, right, down = (self.axes @ (point - self.position)).tolist()
        scale = self.focal / (forward or 1e-9)
        return self.size[0] / 2 + right * scale, self.size[1] / 2 + down * scale, scale

    def directions(self, x: Array, y: Array) -> Array:
        in_camera = [np.full_like(x, self.focal), x - self.size[0] / 2, y - self.size[1] / 2]
        directions: Array = np.stack(in_camera, -1) @ self.axes
        return directions
