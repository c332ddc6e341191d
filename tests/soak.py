"""The real daemon through a long flight with faults, and through many a `kill -9`.

    python tests/soak.py [--minutes 30] [--kills 50] [--seed 0]

It needs MediaMTX on the PATH, prints what it measured, and exits with 1 if a target is missed.
Point TMPDIR at a disk that nothing else fills meanwhile: the service would rightly call it full.
"""

import argparse
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import sys
import threading
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from emberhawk.sim.flight import Eye, straight, turned
from emberhawk.sim.world import Blaze, World
from emberhawk.storage.folder import journals, latest_journal
from peers import flown
from rtsp import RtspCamera
from running import codes, daemon, emberhawk, program, receive, subscribed
from scenes import celsius, save

EMBERS = [Blaze(east, north) for east in range(-30, 1100, 12) for north in (-20, 0, 20)]
WORLD = World(hills_m=0)
SETTINGS = """profile = "mopup"
thermal.hfov_deg = 55
rgb.hfov_deg = 55
mount.pitch_deg = -90
storage.dir = "flights"
mavlink.endpoint = "{}"
"""
HEADROOM_MB = 500  # the disk counts as full once this much more of it is used
BLOCKED_EVERY, NEXT_DAY_EVERY = 7, 25  # of the kills
TELL_EVERY = 9  # of the faults, which is one of each
FPS, CALM_S, FAULT_S = 9, 20, 8


def hover(east):
    return straight(WORLD.point(east, 0, 100), 0, 0, 0)


def film(folder, east, seconds, flaring_s):
    """Embers under a hovering aircraft, which flare up one by one, from 1.5 s on."""
    state = hover(east)(0)
    eye = Eye(state.position, turned(state.axes(), 0, -90), 55, (320, 256))
    spots = [eye.project(WORLD.point(each.east, each.north))[:2] for each in EMBERS]
    spots = [(x, y) for x, y in spots if 10 < x < 310]
    random.shuffle(spots)
    for index in range(seconds * FPS):
        path, count = folder / f"{index}.tiff", int(max(index / FPS - 1.5, 0) / flaring_s)
        if count > len(spots) + 4:
            path.hardlink_to(folder / f"{index - 2}.tiff")
        else:
            save(path, celsius(spots[:count], noise=index))
    return folder


@contextmanager
def undone(do, undo):
    do()
    yield
    undo()


@contextmanager
def shown(frames, picture):
    """The rest of the film is links to two files, so changing those changes the camera's view."""
    count = len(list(frames.iterdir()))
    paths = [frames / f"{count - back}.tiff" for back in (1, 2)]
    before = [path.read_bytes() for path in paths]
    for noise, path in enumerate(paths):
        save(path, picture(noise))
    yield
    for path, data in zip(paths, before, strict=True):
        path.write_bytes(data)


def capped(noise):
    return np.random.default_rng(noise).normal(25, 0.05, (256, 320)).astype(np.float32)


@contextmanager
def ballast(folder):
    with (folder / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, 2 * HEADROOM_MB * 10**6)
    yield
    (folder / "ballast").unlink()


@contextmanager
def second_service(folder):
    refusal = emberhawk("run", "--config", folder / "emberhawk.toml", "--rgb", "absent.mp4")
    assert refusal.returncode == 2 and "hawk-1" in refusal.stderr, refusal.stderr
    yield


def faults(folder, camera, process, endpoint, cable):
    """Each with the problem that it must raise."""

    def limit_files(size):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def tell(number):
        return lambda: camera.server.send_signal(number)

    frames = folder / "frames"
    while True:
        yield "camera_", undone(camera.kill, camera.start)
        yield "camera_", undone(tell(signal.SIGSTOP), tell(signal.SIGCONT))
        yield "no_position", undone(cable.clear, cable.set)
        yield (
            "journal_",
            undone(lambda: limit_files(0), lambda: limit_files(resource.RLIM_INFINITY)),
        )
        yield "", subscribed(endpoint)  # it never reads
        yield "", second_service(folder)
        yield "disk_full", ballast(folder)
        yield "frame_reshaped", shown(frames, lambda n: celsius((), noise=n, size=(180, 320)))
        yield "camera_blind", shown(frames, capped)


def nearest_ember(position):
    east, north = WORLD.east_north(position["lat"], position["lon"])
    return min(EMBERS, key=lambda each: np.hypot(each.east - east, each.north - north))


class Numbers:
    """Which ember each number was given to, by the `fire` messages that a subscriber heard."""

    def __init__(self):
        self.embers = defaultdict(set)
        self.ids = defaultdict(set)

    def hear(self, fire):
        if fire["position"] and fire["position"]["error_m"] < 20 and not fire["merged_into"]:
            ember = nearest_ember(fire["position"])
            self.embers[fire["incident"], fire["id"]].add(ember)
            self.ids[fire["incident"], ember].add(fire["id"])

    def fires(self):
        """Each number with its ember. A failing disk carries both into a new incident."""
        return {(number, ember) for (_, number), embers in self.embers.items() for ember in embers}

    def figures(self):
        return {
            "keys given to two embers": (sum(len(each) > 1 for each in self.embers.values()), 0),
            "embers announced as new again": (sum(len(each) > 1 for each in self.ids.values()), 0),
        }


def listen(link, seconds):
    end = time.monotonic() + seconds
    while (status := receive(link, "status"))["t"] < end:
        pass
    return status


def tell_progress(levels, unwell, numbers):
    """So that a long flight that is cut short has still measured something."""
    megabytes, threads, descriptors = levels[-1]
    doubles = sum(value for value, _ in numbers.figures().values())
    print(
        f"{time.strftime('%X')}, after {len(levels) - 1} faults: {unwell} not over,",
        f"{megabytes:.0f} MB, {threads} threads, {descriptors} descriptors,",
        f"{doubles} wrong numbers",
        flush=True,
    )


def fly(folder, minutes):
    frames, cable = film(folder / "frames", 0, 60 * minutes + 300, 0.5), threading.Event()
    cable.set()
    least_mb = max(shutil.disk_usage(folder).free // 10**6 - HEADROOM_MB, 0)
    settings = f"storage.min_free_mb = {least_mb}\n{SETTINGS}"
    levels = []
    noticed = defaultdict(list)
    unwell = 0
    numbers = Numbers()
    with (
        RtspCamera(program("mediamtx"), folder) as camera,
        flown(WORLD, hover(0), audible=cable.is_set) as autopilot,
        daemon(
            folder, "--rgb", camera.url, "--thermal", frames, settings=settings.format(autopilot)
        ) as (process, endpoint),
        subscribed(endpoint, b"status") as link,
        subscribed(endpoint, b"fire") as news,
    ):
        threading.Thread(target=lambda: process.stdout.read(), daemon=True).start()
        us, end = psutil.Process(process.pid), time.monotonic() + 60 * minutes
        for code, fault in faults(folder, camera, process, endpoint, cable):
            if lasting := {*codes(listen(link, CALM_S))} - {"board_overloaded"}:
                unwell += 1
                print("not over:", *lasting, flush=True)
            levels.append((us.memory_info().rss / 1e6, us.num_threads(), us.num_fds()))
            while news.poll(0):
                numbers.hear(json.loads(news.recv_multipart()[1]))
            if len(levels) % TELL_EVERY == 1:
                tell_progress(levels, unwell, numbers)
            if time.monotonic() > end:
                break
            with fault:
                start = time.monotonic()
                said = receive(link, "status", lambda s, code=code: code in " ".join(codes(s)))
                noticed[code].append(said["t"] - start)
                listen(link, FAULT_S)
        camera.server.send_signal(signal.SIGSTOP)
        start = listen(link, 1) and time.monotonic()
        process.terminate()
        process.wait()
        stop_s = time.monotonic() - start
    incident = latest_journal(folder / "flights").read()
    pictured = {picture.id for picture in incident.pictures}
    unpictured = sum(each.standing and each.id not in pictured for each in incident.fires)
    kept = Numbers()
    for record in incident.fires:
        kept.hear(json.loads(record.announced.model_dump_json()))
    lost = numbers.fires() - kept.fires()
    fifth = max(len(levels) // 5, 1)  # the first is the warm-up
    early, late = np.median(levels[fifth : 2 * fifth], 0), np.median(levels[-fifth:], 0)
    return {
        f"memory growth from {early[0]:.0f} MB, %": (100 * (late[0] / early[0] - 1), 5),
        f"threads gained on {early[1]:.0f}": (late[1] - early[1], 0),
        f"descriptors gained on {early[2]:.0f}": (late[2] - early[2], 0),
        f"of {len(levels) - 1} faults, not over {CALM_S} s later": (unwell, 0),
        "longest until status names a camera fault, s": (max(noticed["camera_"]), 3),
        f"of {len(numbers.fires())} fires announced, not in the last journal": (len(lost), 0),
        **numbers.figures(),
        f"of {len(incident.fires)} fires, open and with no picture": (unpictured, 0),
        "SIGTERM with a silent camera, s": (stop_s, 2),
    }


def block_writes():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


def pass_the_night(journal):
    with closing(sqlite3.connect(journal.path)) as db, db:
        earlier = "strftime('%Y-%m-%dT%H:%M:%fZ', last_active, '-16 hours')"
        return db.execute(
            f"UPDATE incident SET last_active = {earlier} WHERE last_active NOT NULL"
        ).rowcount


def killed_flight(folder, run, blocked):
    """Gives the boot's id, and every fire message that a subscriber heard."""
    east = 20 * (run % 50)
    frames = film(folder / "frames" / str(run), east, 10, 0.1)
    options = {"preexec_fn": block_writes} if blocked else {}
    with (
        flown(WORLD, hover(east)) as autopilot,
        daemon(folder, "--thermal", frames, settings=SETTINGS.format(autopilot), **options) as (
            process,
            endpoint,
        ),
        subscribed(endpoint) as link,
    ):
        heard = [receive(link, "status")]
        threading.Timer(random.uniform(1.5, 4), process.kill).start()
        while process.poll() is None or link.poll(300):
            heard += [json.loads(link.recv_multipart()[1])] if link.poll(50) else []
    shutil.rmtree(frames)
    return heard[0]["boot"], [each for each in heard if each["type"] == "fire"]


def kill(folder, times):
    """Some flights cannot write to the disk, and some come 16 hours after the one before."""
    flights = folder / "flights"
    ended = set()
    numbers = Numbers()
    lost = stale = 0
    for run in range(1, times + 1):
        blocked = run % BLOCKED_EVERY == 0
        if run % NEXT_DAY_EVERY == 0 and pass_the_night(latest_journal(flights)):
            ended |= {journal.incident for journal in journals(flights)}
        boot, heard = killed_flight(folder, run, blocked)
        stale += sum(fire["incident"] in ended and fire["boot"] != boot for fire in heard)
        announced = {(fire["incident"], fire["id"]) for fire in heard if fire["boot"] == boot}
        named = {incident for incident, _ in announced}
        incidents = filter(None, (j.read() for j in journals(flights) if j.incident in named))
        kept = {(incident.id, record.id) for incident in incidents for record in incident.fires}
        lost += 0 if blocked else len(announced - kept)
        for fire in heard:
            numbers.hear(fire)
    return {
        f"of {len(numbers.embers)} fires announced through {times} kills, lost": (lost, 0),
        **numbers.figures(),
        "messages of an incident that had ended": (stale, 0),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--minutes", type=int, default=30, help="5 or more for every fault; 0 skips the flight"
    )
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    missed = False
    random.seed(options.seed)
    for phase, amount in ((kill, options.kills), (fly, options.minutes)):
        with TemporaryDirectory() as folder:
            for name, (value, limit) in (phase(Path(folder), amount) if amount else {}).items():
                missed |= value > limit
                print(f"{name}: {value:.3g} (at most {limit})", flush=True)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
