"""What cameras deliver and models look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Camera = str  # a camera's name, such as rgb or zoom; its settings give its kind
MAX_SIDE = 16_384


@dataclass(frozen=True)
class Frame:
    """An upright picture: 8-bit BGR from an RGB camera, or a thermal camera's own values.

    A video's `picture` is a function, so that a frame that nobody looks at is never converted to
    BGR. Only `kept` makes such a frame outlast the next one.
    """

    camera: Camera
    index: int
    t: float
    picture: Array | Callable[[], Array]

    @property
    def pixels(self) -> Array:
        return self.picture() if callable(self.picture) else self.picture

    def kept(self) -> "Frame":
        return Frame(self.camera, self.index, self.t, self.pixels)


@dataclass(frozen=True)
class Heat:
    """A decoded thermal picture: floats, and higher is hotter.

    `unit` is "level" for auto-gain video, which runs from 0 to 255.
    """

    values: Array
    unit: Literal["celsius", "count", "level"]
