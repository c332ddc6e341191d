"""Pictures and videos that the tests make for themselves."""

from fractions import Fraction

import av
import cv2
import numpy as np


def texture(height=240, width=320, seed=0):
    """Ground with features to follow, from 0 to 1."""
    rng = np.random.default_rng(seed)
    layers = (rng.random((height // cell + 2, width // cell + 2)) for cell in (40, 12, 5))
    total = sum(cv2.resize(each, (width, height), interpolation=cv2.INTER_CUBIC) for each in layers)
    return cv2.normalize(total, None, 0, 1, cv2.NORM_MINMAX)


def meadow(height=240, width=320, seed=0):
    return (texture(height, width, seed)[..., None] * [50, 90, 60] + [20, 60, 30]).astype(np.uint8)


def celsius(fires=((200, 90),), peak=300, noise=0, size=(256, 320)):
    """Ground at 12 to 24 °C, with flames at the given (x, y). `noise` seeds the sensor's noise."""
    scene = 12 + 12 * texture(*size) + np.random.default_rng(noise).normal(0, 0.05, size)
    rows, columns = np.indices(size)
    for x, y in fires:
        flame = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18)
        scene += (peak - scene) * flame
    return scene.astype(np.float32)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix.lower(), pixels)[1].tofile(path)
    return path


def thermal_folder(folder, count=18, **scene):
    for index in range(count):
        save(folder / f"{index}.tiff", celsius(noise=index, **scene))
    return folder


def endless_thermal(folder, **scene):
    """Two minutes of it, in the room of two frames."""
    thermal_folder(folder, count=2, **scene)
    for index in range(2, 1080):
        (folder / f"{index}.tiff").hardlink_to(folder / f"{index % 2}.tiff")
    return folder


def write_video(path, frames, times_ms=None, codec="ffv1", rotation=0, grey="gray16le"):
    """Lossless unless another codec is named. Ten frames a second unless times are given."""
    deep = frames[0].ndim == 2
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=10)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = grey if deep else {"ffv1": "bgr0", "png": "rgb24"}.get(codec, "yuv420p")
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "gray16le" if deep else "bgr24")
            frame.pts, frame.time_base = (
                times_ms[index] if times_ms else 100 * index,
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
