"""Cameras that die, stall, stick and come back."""

import json
import signal
import socketserver
import threading
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import psutil
import pytest

from emberhawk import Fire, Status, load_settings, scan
from emberhawk.capture import reader
from emberhawk.capture.reader import Reader
from emberhawk.capture.sources import Source, open_source
from emberhawk.frames import Frame
from emberhawk.perception.schedule import Scheduler
from emberhawk.service import Service
from emberhawk.settings.cameras import CameraSettings
from emberhawk.sim.flight import straight
from emberhawk.sim.world import Blaze, World
from emberhawk.waiting import Flag
from flying import Aircraft
from rtsp import PASSWORD, RtspCamera
from running import PATIENCE_S, codes, daemon, free_port, program, receive, subscribed, wait_for
from scenes import celsius, meadow, save, thermal_folder, write_video


def test_an_rtsp_stream_that_dies_or_falls_silent_is_reported_and_resumes(tmp_path):
    def trouble(status):
        return {"camera_silent", "camera_unavailable"} & {*codes(status)}

    def working(status):
        return not trouble(status)

    with (
        RtspCamera(program("mediamtx"), tmp_path) as camera,
        daemon(tmp_path, "--rgb", camera.url) as (process, endpoint),
        subscribed(endpoint) as link,
    ):
        receive(link, "status", working)
        camera.kill()
        said = [receive(link, "status", trouble)]
        camera.start()
        receive(link, "status", working)
        camera.server.send_signal(signal.SIGSTOP)  # its sockets stay open
        said.append(receive(link, "status", trouble))
        camera.server.send_signal(signal.SIGCONT)
        receive(link, "status", working)
        assert receive(link, "detection")["width"] == 320
        camera.server.send_signal(signal.SIGSTOP)
        receive(link, "status", trouble)
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
        assert PASSWORD not in process.stdout.read() + json.dumps(said)


def test_a_silent_camera_is_a_problem_in_time_for_the_status_within_3_s():
    silent = Reader("rgb", CameraSettings(), open_source, Flag(), lambda: None)
    silent.inbox.put(Frame("rgb", 0, 100.0, meadow()))
    assert silent.problem(101.9) is None
    assert silent.problem(102.01).code == "camera_silent"


def test_the_daemon_looks_at_the_newest_frames_of_a_camera_that_outruns_its_model(monkeypatch):
    """The camera waits for no clock: six frames come during each look."""
    looks, heard, wanted, pixels = [], [], threading.Semaphore(1), meadow()
    delivered = threading.Semaphore(0)

    def frames():
        for index in count():
            if index % 6 == 1:
                delivered.release()
            if index % 6 == 1 or not index:
                wanted.acquire(timeout=PATIENCE_S)
            yield Frame("rgb", index, 0, np.roll(pixels, index, 1))

    def slow_model(_):
        delivered.acquire()
        wanted.release()
        delivered.acquire()
        delivered.release()
        looks.append(None)
        return []

    def listen(message):
        heard.append(message)
        if len(looks) == 8:
            service.stop()

    settings = load_settings(rgb={"source": "x"}, zmq={"bind": f"tcp://127.0.0.1:{free_port()}"})
    service = Service(settings, listen, lambda *_: Source("x", frames(), 30, None, live=True))
    monkeypatch.setattr(Scheduler, "due", lambda *_: True)
    monkeypatch.setattr(Scheduler, "not_before", lambda *_: 0)
    service._backends.models.finders["rgb"] = slow_model
    service.run()
    wanted.release()
    assert [m.frame for m in heard if m.type == "detection"] == list(range(0, 48, 6))
    assert service._readers[0].inbox.status(0).dropped == 8 * (6 - reader.BACKLOG)


def test_1000_reconnects_leave_memory_threads_and_descriptors_level(monkeypatch):
    jpeg, served = cv2.imencode(".jpg", meadow(64, 64))[1].tobytes(), []
    head = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=f\r\n\r\n"
    part = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
        len(jpeg),
        jpeg,
    )

    class Camera(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(head + 3 * part)

    def opener(*arguments):
        us = psutil.Process()
        if len(served) in (100, 1100):
            levels.append((us.num_threads(), us.num_fds(), us.memory_info().rss))
        served.append(None)
        return open_source(*arguments)

    monkeypatch.setattr(reader, "RETRY_S", 0)
    stop, levels, frames = Flag(), [], []
    with socketserver.TCPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = CameraSettings(source=f"http://127.0.0.1:{server.server_address[1]}/")
        camera = Reader("rgb", settings, opener, stop, lambda: frames.append(None))
        camera.start()
        wait_for(lambda: len(levels) == 2)
        stop.set()
        camera.join()
        server.shutdown()
    assert len(frames) >= 1100
    threads, descriptors, memory = np.subtract(levels[1], levels[0])
    assert threads <= 1 and descriptors <= 1  # the server may not have hung up yet
    assert memory < 5e6


@pytest.mark.parametrize("encoder_noise", [0, 3])
def test_a_camera_that_sticks_on_a_fire_leaves_no_trail_as_the_aircraft_moves(encoder_noise):
    world, rng, ground = World(fires=(Blaze(0, 0, 2),)), np.random.default_rng(0), meadow(256)
    aircraft = Aircraft(world)
    feed, see = aircraft.pipeline.feed, aircraft.see

    def stuck_from_2_s(frame):
        if frame.t < 2:
            held = see(aircraft.eye)
            aircraft.see = lambda _: held
        noise = rng.integers(encoder_noise + 1, size=ground.shape, dtype=np.uint8)
        return feed(replace(frame, picture=np.roll(ground, int(45 * min(frame.t, 1.9)), 0) + noise))

    aircraft.pipeline.feed = stuck_from_2_s
    (fire,) = aircraft.fly(straight(world.point(0, -30, 100), 0, 15, 0), 30).fires()
    assert aircraft.miss(fire) < 3
    assert [problem.code for problem in aircraft.pipeline.problems()] == ["camera_frozen"]


@pytest.mark.parametrize(("speed", "pitch", "contrast"), [(0, -90, 1), (15, 10, 1), (15, -90, 0)])
def test_a_hover_a_far_horizon_and_open_water_are_not_frozen(speed, pitch, contrast):
    world, rng = World(hills_m=0), np.random.default_rng(0)
    aircraft, still = Aircraft(world, mount={"pitch_deg": pitch}), meadow(256) * contrast
    feed = aircraft.pipeline.feed
    aircraft.pipeline.feed = lambda frame: feed(
        replace(frame, picture=still + rng.integers(3, size=still.shape, dtype=np.uint8))
    )
    aircraft.fly(straight(world.point(0, 0, 1000 if pitch > 0 else 100), 0, speed, 0), 10)
    assert aircraft.pipeline.looks["rgb"] >= 10


def test_a_shutters_repeats_neither_confirm_nor_move_a_fire():
    def fly(frozen_from):
        world = World(fires=(Blaze(0, 0, 2),))
        aircraft = Aircraft(world, camera="thermal")
        feed, see, held = aircraft.pipeline.feed, aircraft.see, []

        def shuttered(frame):
            if frozen_from <= frame.t < frozen_from + 3:
                held[:] = held or [frame.pixels, see(aircraft.eye)]
                aircraft.see = lambda _: held[1]
                return feed(replace(frame, picture=held[0]))
            aircraft.see = see
            return feed(frame)

        aircraft.pipeline.feed = shuttered
        return aircraft.fly(straight(world.point(0, -35, 100), 0, 10, 0), 7)

    assert min(m.t for m in fly(0).messages if isinstance(m, Fire)) >= 3
    aircraft = fly(2)
    assert all(aircraft.miss(m) < 1 for m in aircraft.messages if isinstance(m, Fire))
    assert (len(aircraft.fires()), aircraft.pipeline.problems()) == (1, [])


def test_the_daemon_does_not_reopen_a_camera_for_its_shutter(tmp_path):
    for index in range(40):
        save(tmp_path / f"{index}.tiff", celsius(noise=index if index > 30 or index < 4 else 0))
    opened, heard = [], []
    settings = load_settings(
        thermal={"source": str(tmp_path)}, zmq={"bind": f"tcp://127.0.0.1:{free_port()}"}
    )
    Service(settings, heard.append, lambda *a: opened.append(a) or open_source(*a)).run()
    assert len(opened) == 1
    assert not any("frozen" in str(m.problems) for m in heard if isinstance(m, Status))


def test_corrupt_frames_in_a_stream_cost_only_themselves(tmp_path):
    frames = [np.roll(meadow(), n, 1) for n in range(40)]
    path = write_video(tmp_path / "rgb.avi", frames, codec="mpeg4")
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 600] = bytes(600)
    path.write_bytes(content)
    thermal = thermal_folder(tmp_path / "thermal")
    (thermal / "3.tiff").write_bytes((thermal / "3.tiff").read_bytes()[:999])
    *_, summary = scan(load_settings(rgb={"source": str(path)}, thermal={"source": str(thermal)}))
    assert summary.frames["rgb"] >= 35
    assert (summary.frames["thermal"], summary.fires) == (17, 1)
