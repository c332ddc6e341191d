import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from unittest.mock import MagicMock

import av
import cv2
import numpy as np
import pytest

from emberhawk import InputError, load_settings, scan
from emberhawk.capture.openers import open_video, public_name
from emberhawk.capture.reader import Inbox
from emberhawk.capture.sources import open_source
from emberhawk.frames import Frame
from emberhawk.settings.cameras import CameraSettings, ThermalSettings
from scenes import celsius, meadow, save, write_video

FRAMES = [meadow(48, 64, seed) for seed in range(5)]


def frames_of(path, **settings):
    source = open_source("rgb", CameraSettings(source=str(path), **settings))
    return [frame.kept() for frame in source.frames]


def test_a_folder_plays_in_counting_order_and_a_damaged_frame_keeps_its_time(tmp_path):
    for name, pixels in zip(["f1.png", "F2.PNG", "f10.png"], FRAMES, strict=False):
        save(tmp_path / name, pixels)
    for stray in ("notes.txt", "Thumbs.db", "._f1.png", "f3.png"):
        (tmp_path / stray).write_text("not a picture")
    (tmp_path / "old.png").mkdir()
    frames = frames_of(tmp_path, fps=4)
    assert [(frame.index, frame.t) for frame in frames] == [(0, 0), (1, 0.25), (2, 0.75)]
    assert np.array_equal([frame.pixels for frame in frames], FRAMES[:3])


def test_a_variable_frame_rate_keeps_each_frames_own_time(tmp_path):
    path = write_video(tmp_path / "été 100%d.MKV", FRAMES, [500, 533, 900, 950, 2500])
    assert [frame.t for frame in frames_of(path)] == pytest.approx([0, 0.033, 0.4, 0.45, 2])


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_video_rotation_is_applied(tmp_path, turns):
    turned = [np.rot90(pixels, -turns).copy() for pixels in FRAMES]
    path = write_video(tmp_path / "phone.mov", turned, codec="png", rotation=90 * turns)
    assert np.array_equal([frame.pixels for frame in frames_of(path)], FRAMES)


@pytest.mark.parametrize(("count", "share"), [(40, 0.5), (400, 0.9)])
def test_a_video_cut_short_gives_what_is_readable_and_says_so(tmp_path, caplog, count, share):
    path = write_video(tmp_path / "cut.mkv", FRAMES * (count // 5))
    assert len(frames_of(path)) == count and not caplog.text
    path.write_bytes(path.read_bytes()[: round(path.stat().st_size * share)])
    assert len(frames_of(path)) == pytest.approx(count * share, abs=5)
    assert "cut.mkv: damaged or cut short" in caplog.text


def test_16_bit_thermal_video_keeps_its_counts(tmp_path):
    counts = [(celsius(noise=n) * 100 + 27315).astype(np.uint16) for n in range(3)]
    source = open_source(
        "thermal", ThermalSettings(source=str(write_video(tmp_path / "t.mkv", counts)))
    )
    assert np.array_equal([frame.pixels for frame in source.frames], counts)


@pytest.mark.parametrize(("codec", "grey"), [("png", "gray16be"), ("ffv1", "gray12le")])
def test_thermal_video_loses_its_depth_only_as_a_mere_picture(tmp_path, codec, grey):
    counts = [(celsius() * 100 + 27315).astype(np.uint16)]
    video = str(write_video(tmp_path / "t.avi", counts, codec=codec, grey=grey))
    with pytest.raises(InputError, match=r"t\.avi: .* cut to 8 bits; convert it .* gray16le"):
        open_source("thermal", ThermalSettings(source=video))
    picture = open_source("thermal", ThermalSettings(source=video, encoding="white-hot"))
    assert next(picture.frames).pixels.dtype == np.uint8


def test_video_in_tenths_of_a_degree_is_not_taken_for_counts(tmp_path):
    tenths = [np.uint16(celsius(peak=31) * 10)]
    video = str(write_video(tmp_path / "t.mkv", tenths))
    with pytest.raises(InputError, match=r"t\.mkv: .* set the encoding to decicelsius"):
        next(open_source("thermal", ThermalSettings(source=video)).frames)
    told = open_source("thermal", ThermalSettings(source=video, encoding="decicelsius"))
    assert np.array_equal(next(told.frames).pixels, tenths[0])


def test_a_video_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="16400 x 16 is past the limit"):
        frames_of(write_video(tmp_path / "wide.mkv", [np.zeros((16, 16_400, 3), np.uint8)]))


class MotionJpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for pixels in FRAMES * 4:
            jpeg = cv2.imencode(".jpg", pixels)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            self.wfile.write(head + jpeg + b"\r\n")


def test_an_http_camera_is_a_live_source():
    with ThreadingHTTPServer(("127.0.0.1", 0), MotionJpeg) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = open_source(
            "rgb", CameraSettings(source=f"http://127.0.0.1:{server.server_port}/")
        )
        frames = [frame.pixels for frame in islice(source.frames, 5)]
        server.shutdown()
    assert source.live
    assert np.abs(np.array(frames, int) - FRAMES).mean() < 3


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.mjpeg", "mjpeg")])
def test_a_bare_stream_plays_at_the_set_rate_or_says_which_it_assumes(
    tmp_path, caplog, name, codec
):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, rate=5, width=64, height=48, pix_fmt="yuvj420p")
        for pixels in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())
    times = [frame.t for frame in frames_of(tmp_path / name, fps=5)]
    assert (times, caplog.text) == (pytest.approx([0, 0.2, 0.4, 0.6, 0.8]), "")
    assert frames_of(tmp_path / name)[3].t == pytest.approx(0.1)
    assert f"{name}: holds no times, so 30 fps is assumed; set rgb.fps" in caplog.text
    with pytest.raises(InputError, match=r"no times to match with the telemetry; set rgb\.fps"):
        scan(load_settings(rgb={"source": str(tmp_path / name)}), telemetry="flight.tlog")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("rtsp://admin:se@c/ret@127.0.0.1:554/main", "rtsp://127.0.0.1:554"),
        ("http://127.0.0.1/video?user=a&password=secret", "http://127.0.0.1"),
        ("rtspsrc location=rtsp://127.0.0.1 user-pw=secret ! decodebin", "rtspsrc pipeline"),
    ],
)
def test_a_sources_name_holds_no_password(source, name):
    assert public_name(source) == name


@pytest.fixture
def opencv(monkeypatch):
    fake = MagicMock()
    fake.return_value.get.return_value = 0
    monkeypatch.setenv("PATH", "")  # so that no real GStreamer is asked for its elements
    monkeypatch.setattr(cv2, "VideoCapture", fake)
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
    return fake


def test_csi_becomes_an_argus_pipeline(opencv):
    open_video("csi://1", CameraSettings(width=1280, height=720, fps=60))
    pipeline, backend = opencv.call_args.args
    assert backend == cv2.CAP_GSTREAMER
    assert pipeline.startswith("nvarguscamerasrc sensor-id=1 ! ")
    assert "width=1280,height=720,framerate=60/1" in pipeline
    assert pipeline.endswith("format=BGR ! appsink drop=true max-buffers=1 sync=false")


def test_a_pipeline_needs_an_opencv_with_gstreamer(monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: False)
    with pytest.raises(InputError, match="videotestsrc pipeline: this OpenCV has no GStreamer"):
        open_video("videotestsrc ! appsink", CameraSettings())


def test_a_slow_model_drops_old_frames_and_counts_them():
    inbox, ages = Inbox(), []
    for index in range(60):
        inbox.put(Frame("rgb", index, index / 30, FRAMES[0]))
        if index % 6 == 5:  # a model that takes 200 ms
            ages.append(index / 30 - inbox.take()[-1].t)
    assert ages == [0] * 10
    assert inbox.status(2).model_dump() == {"fps": 30, "age_s": 0.033, "dropped": 20}
