"""Any camera's frame as a picture for people."""

import cv2
import numpy as np

from emberhawk.capture.pictures import to_bgr
from emberhawk.frames import Array


def viewable(pixels: Array) -> Array:
    """8-bit BGR. Counts and degrees become white-hot, with room to see the cool ground."""
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), nan=np.nanmin(pixels), posinf=0, neginf=0)
        low, ground = np.percentile(values[::3, ::3], [1, 90])
        stretched = np.arcsinh((values - low).clip(0) / max(ground - low, 1e-6))
        pixels = cv2.convertScaleAbs(stretched, alpha=255 / np.clip(stretched.max(), 1.5, 3))
    return to_bgr(pixels)
