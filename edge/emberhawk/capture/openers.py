"""Each kind of video source, opened through OpenCV."""

import math
import re
from pathlib import Path

import cv2

from emberhawk.capture.gstreamer import completed_pipeline, csi_pipeline, open_pipeline
from emberhawk.capture.pictures import SUFFIXES, check_file, check_size
from emberhawk.capture.v4l2 import open_device
from emberhawk.errors import InputError
from emberhawk.settings.cameras import CameraSettings, ThermalSettings, source_kind

STREAM_OPTIONS = {
    cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: 8000,
    cv2.CAP_PROP_READ_TIMEOUT_MSEC: 5000,
}
# FFmpeg holds a frame back for each thread, and by itself takes one a core. With too few, a large
# stream would fall ever further behind.
PIXELS_A_THREAD = 1920 * 1200
MAX_THREADS = 4
GREY_16 = int.from_bytes(b"Y1\x00\x10", "little")  # FFmpeg's tag for gray16le
DEEP_GREYS = {  # its tags for grey of over 8 bits, in either byte order
    int.from_bytes(b"Y1\x00" + bytes([bits]), order)
    for bits in range(9, 17)
    for order in ("little", "big")
}
TEXT = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg will play a text file as a video


def public_name(source: str) -> str:
    """A source as it may appear in logs and messages. Passwords hide in every part of a URL."""
    kind = source_kind(source)
    if kind == "pipeline":
        return f"{source.split()[0]} pipeline"
    if kind == "url":
        scheme, _, rest = source.partition("://")
        host = re.match(r"[\w.-]*(:\d+(?=/|$))?", rest.rpartition("@")[2])
        return f"{scheme}://{host[0] if host else ''}"
    return source


def open_video(source: str, settings: CameraSettings) -> cv2.VideoCapture:
    opener = {"path": _file, "url": _url, "device": open_device, "csi": _csi, "pipeline": _pipeline}
    capture = opener[source_kind(source)](source, settings)
    width = capture.get(cv2.CAP_PROP_FRAME_WIDTH)
    height = capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    check_size(int(width), int(height), public_name(source))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if isinstance(settings, ThermalSettings):
        _keep_depth(capture, source, settings)
    return capture


def _keep_depth(capture: cv2.VideoCapture, source: str, settings: ThermalSettings) -> None:
    """OpenCV cuts any other deep grey to 8 bits, which suits a picture and ruins readings."""
    layout = capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)
    if layout == GREY_16:
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    elif layout in DEEP_GREYS and settings.encoding not in ("white-hot", "black-hot"):
        raise InputError(
            f"{public_name(source)}: its readings would be cut to 8 bits; convert it with ffmpeg "
            "-pix_fmt gray16le -c:v ffv1, or for a mere picture set the encoding to white-hot"
        )


def _file(source: str, _: CameraSettings) -> cv2.VideoCapture:
    path = Path(source)
    check_file(path)
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{source}: a still picture; use detect, or name its folder")
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == TEXT:
        raise InputError(f"{source}: not a readable video")
    return capture


def _url(source: str, _: CameraSettings) -> cv2.VideoCapture:
    capture = _stream(source, threads=1)
    pixels = capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if pixels <= PIXELS_A_THREAD:
        return capture
    capture.release()
    return _stream(source, threads=min(math.ceil(pixels / PIXELS_A_THREAD), MAX_THREADS))


def _stream(source: str, threads: int) -> cv2.VideoCapture:
    options = STREAM_OPTIONS | {cv2.CAP_PROP_N_THREADS: threads}
    numbers = [number for option in options.items() for number in option]
    capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, numbers)
    if not capture.isOpened():
        raise InputError(f"{public_name(source)}: no video; check the address and the login")
    return capture


def _csi(source: str, settings: CameraSettings) -> cv2.VideoCapture:
    return open_pipeline(csi_pipeline(source, settings), public_name(source))


def _pipeline(source: str, settings: CameraSettings) -> cv2.VideoCapture:
    return open_pipeline(completed_pipeline(source, settings), public_name(source))
