"""A virtual camera over stills, for training pictures and flights."""

import string
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array
from emberhawk_models.datasets.stills import Still


@dataclass(frozen=True)
class View:
    """`centre` and `extent` are fractions of the still."""

    centre: Array
    extent: Array
    roll: float
    mirrored: bool

    def moved(self, shift: Array) -> "View":
        return replace(self, centre=self.centre + shift * self.extent)

    def matrix(self) -> Array:
        """From fractions of the still to fractions of the view."""
        cos, sin = np.cos(self.roll), np.sin(self.roll)
        turn = np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirrored else 1, 1] / self.extent
        return np.column_stack([turn, 0.5 - turn @ self.centre])

    def render(self, pixels: Array, size: tuple[int, int], padding: float | None = None) -> Array:
        """`size` is width and height. Beyond the still lies its mirror image, or `padding`."""
        matrix = self.matrix() * np.array(size)[:, None] / [pixels.shape[1], pixels.shape[0], 1]
        matrix[:, 2] += (matrix[:, :2].sum(1) - 1) / 2  # OpenCV counts from a pixel's centre
        border = cv2.BORDER_REFLECT if padding is None else cv2.BORDER_CONSTANT
        return cv2.warpAffine(pixels, matrix, size, None, 1, border, [padding or 0] * 4)

    def boxes(self, boxes: Array, least: float = 0.45) -> Array:
        """The boxes of which more than the share `least` is in view."""
        matrix = self.matrix()
        centres = (boxes[:, 1:3] + boxes[:, 3:]) / 2 @ matrix[:, :2].T + matrix[:, 2]
        halves = (boxes[:, 3:] - boxes[:, 1:3]) / 2 @ np.abs(matrix[:, :2]).T
        low, high = (centres - halves).clip(0, 1), (centres + halves).clip(0, 1)
        kept = (high - low).prod(1) > least * 4 * halves.prod(1)
        visible: Array = np.column_stack([boxes[:, 0], low, high])[kept]
        return visible


def random_view(still: Still, rng: Generator) -> View:
    """A view that keeps the still's label true."""
    tightest = 0.8 if still.burning and not len(still.boxes) else 0.5
    for _ in range(5):
        extent = (rng.uniform(tightest, 1.15) * np.exp(rng.normal(0, 0.12, 2))).clip(tightest, 1.2)
        centre = 0.5 + rng.uniform(-0.5, 0.5, 2) * np.abs(1 - extent)
        view = View(centre, extent, rng.normal(0, 0.08), rng.random() < 0.5)
        if not len(still.boxes) or len(view.boxes(still.boxes)):
            return view
    return View(np.full(2, 0.5), np.ones(2), 0, False)


def degrade(pixels: Array, rng: Generator) -> Array:
    """Exposure, colour, haze, captions and compression, which must say nothing of the label."""
    saturation = rng.uniform(0.65, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.11, 0.59, 0.30])
    mix *= np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.035, (3, 1)))
    haze = rng.uniform(0, 0.4) * (rng.random() < 0.25)
    pixels = cv2.transform(pixels, np.column_stack([mix * (1 - haze), np.full(3, 190 * haze)]))
    if rng.random() < 0.25:
        _caption(pixels, rng)
    if rng.random() < 0.3:
        packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))])
        pixels = np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_COLOR))
    return pixels


def _caption(pixels: Array, rng: Generator) -> None:
    text = "".join(rng.choice(list(string.ascii_letters + ". "), rng.integers(4, 18)))
    scale = rng.uniform(0.3, 0.9) * len(pixels) / 224
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y = int(rng.uniform(0, 0.5) * len(pixels)), int(rng.choice([0.1, 0.2, 0.93]) * len(pixels))
    colour = [255] * 3 if rng.random() < 0.6 else rng.integers(0, 256, 3).tolist()
    if rng.random() < 0.4:
        cv2.rectangle(pixels, (x - 2, y - height - 2), (x + width + 2, y + 3), (205, 205, 205), -1)
        colour = [20] * 3
    cv2.putText(pixels, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
