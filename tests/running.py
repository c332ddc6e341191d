"""Our commands, run as a user runs them."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from itertools import count
from unittest.mock import patch

import pytest
import zmq

from emberhawk import load_settings
from emberhawk.capture.sources import Source, open_source
from emberhawk.frames import Frame
from emberhawk.perception.models import Models
from emberhawk.service import Service, backends

PATIENCE_S = 90  # only ever reached when a test fails
EMBERHAWK = [sys.executable, "-m", "emberhawk"]


def emberhawk(*arguments, **options):
    command = [*EMBERHAWK, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=3 * PATIENCE_S, **options
    )


def messages(result, kind=None):
    found = [json.loads(line) for line in result.stdout.splitlines()]
    return [message for message in found if kind in (None, message["type"])]


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def started(*arguments, under=(), **options):
    process = subprocess.Popen([*under, *EMBERHAWK, *map(str, arguments)], text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


@contextmanager
def subscribed(endpoint, topic=b""):
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.rcvtimeo = PATIENCE_S * 1000
        subscriber.subscribe(topic)
        subscriber.connect(endpoint)
        yield subscriber


def receive(subscriber, kind, condition=lambda message: True):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        topic, text, *_ = subscriber.recv_multipart()
        message = json.loads(text)
        assert topic.decode() == message["type"]
        if kind in (None, message["type"]) and condition(message):
            return message
    raise AssertionError(f"no such {kind} came")


def codes(status):
    """Less the one that every test without an autopilot has."""
    return [each["code"] for each in status["problems"] if each["code"] != "no_autopilot"]


def live_camera(draw, fps=10):
    """An opener for `Served`. `draw` gives the pixels of each frame, from its number."""

    def frames(camera):
        for index in count():
            time.sleep(1 / fps)
            yield Frame(camera, index, index / fps, draw(index))

    return lambda camera, _: Source("live", frames(camera), fps, None, live=True)


class Served:
    """The real service on a thread of this process, where a test can reach its disk and clock.

    `finders`, by camera, stand in for the models: each takes pixels, and gives sightings.
    """

    def __init__(self, *, finders=None, opener=open_source, **sections):
        self.endpoint = f"tcp://127.0.0.1:{free_port()}"
        self.heard = []
        settings = load_settings(**{"vehicle": "hawk-1", "zmq": {"bind": self.endpoint}} | sections)
        scripted = patch.object(backends, "best_models", return_value=Models("script", finders))
        with scripted if finders else nullcontext():
            self.service = Service(settings, self.heard.append, opener)
        self._thread = threading.Thread(target=self.service.run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.service.stop()
        self._thread.join()

    def said(self, kind, condition=lambda message: True):
        """The first such message, once there is one."""
        return wait_for(
            lambda: next((m for m in self.heard if m.type == kind and condition(m)), None)
        )

    def says(self, kind, condition=lambda message: True):
        """The first such message from now on."""
        now = time.monotonic()
        return self.said(kind, lambda message: message.t > now and condition(message))

    def problem(self, code):
        status = self.said("status", lambda each: code in [p.code for p in each.problems])
        assert not status.ok
        return next(problem for problem in status.problems if problem.code == code)


@contextmanager
def daemon(folder, *arguments, settings="", **options):
    """`emberhawk run` on a port of its own. Gives the process and its endpoint."""
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    config = folder / "emberhawk.toml"
    config.write_text(f'vehicle = "hawk-1"\n{settings}\n[zmq]\nbind = "{endpoint}"\n')
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with started("run", "--config", config, *arguments, **output, **options) as process:
        yield process, endpoint
