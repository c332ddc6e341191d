"""Where a frame may show the spot: something hot, or an orange or pink signal panel."""

import cv2
import numpy as np

from emberhawk.examiner import StillExaminer
from emberhawk.frames import Array, Frame
from emberhawk.settings import Settings

MOST_CANDIDATES = 5
EDGE_PIXELS = 2  # a spot that the frame cuts has the wrong middle
# In OpenCV's 8-bit hues, green to violet. Dry ground is orange too, but far less vivid.
OTHER_HUES = (20, 145)
LEAST_SATURATION = 150
LEAST_BRIGHTNESS = 130
LEAST_PANEL_PIXELS = 6


class SpotFinder:
    """Gives the middles of a frame's likeliest spots, as rows of x and y."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._examiner = StillExaminer(settings.model_copy(update={"profile": "mopup"}))

    def __call__(self, frame: Frame) -> Array:
        if self._settings.camera(frame.camera).kind == "thermal":
            found = self._examiner.finder(frame.camera)(frame.pixels)
            boxes = np.reshape([sighting.box for sighting in found], (-1, 4))
        else:
            boxes = _panels(frame.pixels)
        far_corner = np.subtract(frame.pixels.shape[1::-1], EDGE_PIXELS)
        whole = (boxes[:, :2] >= EDGE_PIXELS).all(1) & (boxes[:, 2:] <= far_corner).all(1)
        middles: Array = (boxes[whole, :2] + boxes[whole, 2:]) / 2
        return middles[:MOST_CANDIDATES]


def _panels(pixels: Array) -> Array:
    """Their boxes, the largest first."""
    hue, saturation, brightness = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV))
    warm = (hue <= OTHER_HUES[0]) | (hue >= OTHER_HUES[1])
    vivid = (saturation >= LEAST_SATURATION) & (brightness >= LEAST_BRIGHTNESS)
    stats = cv2.connectedComponentsWithStats((warm & vivid).astype(np.uint8))[2][1:]
    stats = stats[stats[:, cv2.CC_STAT_AREA] >= LEAST_PANEL_PIXELS]
    stats = stats[np.argsort(-stats[:, cv2.CC_STAT_AREA])]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
