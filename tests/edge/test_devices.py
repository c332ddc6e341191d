"""The real service on devices, GStreamer and streams. The fakes behave as OpenCV does."""

import io
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import MagicMock

import av
import cv2
import numpy as np
import pytest

from emberhawk.capture.openers import open_video
from emberhawk.capture.thermal import decode_heat
from emberhawk.settings.cameras import CameraSettings, ThermalSettings
from running import Served, wait_for
from scenes import celsius
from scripted import nothing

GREY = np.uint8(celsius(peak=60) * 4)
COUNTS = np.uint16(celsius() * 100 + 27_315)
FALLBACK_ORDER = ["YU12", "YUYV", "MJPG", "Y16 ", "GREY"]


class V4l2Capture:
    """OpenCV's `cap_v4l.cpp` over the UVC driver, for a device with these formats and sizes."""

    def __init__(self, formats, sizes):
        self._formats, self._sizes = formats, sizes
        self._converts, self._wanted = True, {}
        self._take_format(None)
        self._take_size(640, 480)

    def _take_format(self, wanted):
        self.format = next(each for each in [wanted, *FALLBACK_ORDER] if each in self._formats)

    def _take_size(self, width, height):
        def uncovered(size):
            shared = min(size[0], width) * min(size[1], height)
            return size[0] * size[1] + width * height - 2 * shared

        self.size = min(self._sizes, key=uncovered)

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            self._take_format(int(value).to_bytes(4, "little").decode())
        elif key == cv2.CAP_PROP_CONVERT_RGB:
            self._converts = bool(value)
        elif key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT):
            self._wanted[key] = value
            if len(self._wanted) == 2:
                self._take_size(*(self._wanted.pop(side) for side in sorted(self._wanted)))
        return True

    def get(self, key):
        return {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self.format),
            cv2.CAP_PROP_FRAME_WIDTH: self.size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: self.size[1],
        }.get(key, -1.0)

    def retrieve(self):
        chroma = np.full_like(GREY, 128)
        if self._converts:
            grey = np.uint8(COUNTS >> 8) if self.format == "Y16 " else GREY
            return True, np.dstack([cv2.resize(grey, self.size)] * 3)
        raw = {"YUYV": np.dstack([GREY, chroma]), "YU12": np.vstack([GREY, chroma[:128]])}
        return True, (raw | {"Y16 ": COUNTS, "GREY": GREY})[self.format]

    def grab(self):
        time.sleep(0.05)
        return True

    def isOpened(self):
        return True

    release = isOpened


def plug_in(monkeypatch, formats, sizes=((320, 256),)):
    device = V4l2Capture(formats, sizes)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: device)
    return device


def first_heat(**settings):
    """What the service's thermal model is given."""
    given = []
    finders = {"thermal": lambda pixels: given.append(pixels) or []}
    with Served(finders=finders, thermal={"source": "/dev/video9", **settings}):
        return decode_heat(wait_for(lambda: given)[0], ThermalSettings(**settings))


@pytest.mark.parametrize("layout", ["YUYV", "YU12", "GREY", "MJPG"])
def test_an_8_bit_thermal_camera_gives_its_picture_with_no_encoding_set(monkeypatch, layout):
    plug_in(monkeypatch, [layout])
    assert np.abs(first_heat().values - GREY).max() <= 1


def test_8_bits_where_16_were_asked_for_are_a_problem(monkeypatch):
    plug_in(monkeypatch, ["YUYV"])
    with Served(thermal={"source": "/dev/video9", "encoding": "centikelvin"}) as run:
        assert "needs 16 bits, but 8 bits came" in run.problem("frames_unusable").text


@pytest.mark.parametrize(
    ("formats", "encoding"),
    [(["YU12", "Y16 "], None), (["YU12", "Y16 "], "raw"), (["Y16 "], "white-hot")],
)
def test_16_bits_come_unconverted(monkeypatch, formats, encoding):
    plug_in(monkeypatch, formats)
    assert np.abs(first_heat(encoding=encoding).values - COUNTS).max() < 30


@pytest.mark.parametrize(
    ("asked", "size"),
    [
        ({}, (1920, 1080)),
        ({"width": 1280}, (1280, 720)),
        ({"height": 720}, (1280, 720)),
        ({"width": 640, "height": 480}, (640, 480)),
    ],
)
def test_a_device_gives_its_largest_picture_unless_asked_for_another(monkeypatch, asked, size):
    device = plug_in(monkeypatch, ["YUYV", "MJPG"], [(640, 480), (1920, 1080), (1280, 720)])
    with Served(finders={"rgb": nothing}, rgb={"source": "/dev/video9", **asked}) as run:
        look = run.said("detection")
    assert (device.format, look.width, look.height) == ("MJPG", *size)


def h264(width, height):
    """Two grey frames, in a container that states no length."""
    content = io.BytesIO()
    with av.open(content, "w", "mpegts") as container:
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast"})
        stream.width, stream.height = width, height
        planes = np.full((height * 3 // 2, width), 128, np.uint8)
        for _ in range(2):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return content.getvalue()


@pytest.mark.parametrize(("size", "threads"), [((1920, 1080), 1), ((3840, 2160), 4)])
def test_a_streams_decoder_threads_follow_its_size_and_not_the_board(monkeypatch, size, threads):
    """FFmpeg holds a frame back for each, so they set the delay."""
    content, used, real = h264(*size), [], cv2.VideoCapture

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

    def watched(*arguments):
        capture = real(*arguments)
        used.append(capture.get(cv2.CAP_PROP_N_THREADS))
        return capture

    monkeypatch.setattr(cv2, "VideoCapture", watched)
    at_look = []
    finders = {"rgb": lambda pixels: at_look.append((pixels.shape[1::-1], max(used))) or []}
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        with Served(finders=finders, rgb={"source": f"http://127.0.0.1:{server.server_port}/"}):
            assert wait_for(lambda: at_look)[0] == (size, threads)
        server.shutdown()


@pytest.fixture
def opencv(monkeypatch, tmp_path):
    """With a GStreamer that has all but NVIDIA's elements."""
    inspector = tmp_path / "gst-inspect-1.0"
    inspector.write_text(f'#!/bin/sh\necho "$2" >> {tmp_path}/asked\n[ "${{2#nv}}" = "$2" ]\n')
    inspector.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    fake = MagicMock()
    fake.return_value.get.return_value = 0
    monkeypatch.setattr(cv2, "VideoCapture", fake)
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
    return fake


def test_a_missing_element_is_named_before_opencv_waits_for_it(opencv):
    with Served(finders={"rgb": nothing}, rgb={"source": "csi://0"}) as run:
        assert (
            "csi://0: GStreamer has no nvarguscamerasrc" in run.problem("camera_unavailable").text
        )
    opencv.assert_not_called()


def test_only_elements_are_looked_up_and_never_a_password(opencv, tmp_path):
    source = 'rtspsrc user-pw=a!nvb user-id="c ! nvd e" ! application/x-rtp ! decodebin'
    open_video(source, CameraSettings())
    asked = (tmp_path / "asked").read_text().split()
    assert asked == ["rtspsrc", "decodebin", "videoconvert", "appsink"]
