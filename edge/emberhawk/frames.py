"""What cameras deliver and models look at."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Camera = Literal["rgb", "thermal"]
CAMERAS: tuple[Camera, ...] = ("rgb", "thermal")


@dataclass(frozen=True)
class Frame:
    """An upright picture: 8-bit BGR for the RGB camera, and the thermal camera's own values."""

    camera: Camera
    index: int
    t: float
    pixels: Array


@dataclass(frozen=True)
class Heat:
    """A decoded thermal picture: floats, and higher is hotter.

    `unit` is "level" for auto-gain video, which runs from 0 to 255.
    """

    values: Array
    unit: Literal["celsius", "count", "level"]
