"""The whole service in real time, as a subscriber sees it."""

import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Thread

import numpy as np
import zmq

from emberhawk.bench.scene import HOVER
from emberhawk.board import power_watts
from emberhawk.service import Service
from emberhawk.settings import Settings
from emberhawk.settings.links import MavlinkSettings
from emberhawk.sim.sortie import Pilot

PROCESS_STATUS = Path("/proc/self/status")


@dataclass(frozen=True)
class Live:
    """The figures of one run. Latencies run from a frame's arrival to its `detection`'s."""

    looks: int
    fires: int
    dropped_frames: int
    latency_median_ms: float
    latency_p99_ms: float
    cores_busy: float
    peak_memory_mb: float | None
    power_w: dict[str, float]


class Subscriber(Thread):
    """Listens to the service as a ground program would, and notes how late each look arrives."""

    def __init__(self, endpoint: str) -> None:
        super().__init__(daemon=True)
        self.listening = True
        self._endpoint = endpoint
        self.latencies: list[float] = []
        self.watts: dict[str, list[float]] = defaultdict(list)
        self.fires: set[int] = set()
        self.dropped = 0

    def run(self) -> None:
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.subscribe(b"")
            socket.connect(self._endpoint)
            while socket.poll(200) or self.listening:
                if socket.poll(0):
                    self._hear(socket.recv_multipart()[1])

    def _hear(self, text: bytes) -> None:
        message = json.loads(text)
        if message["type"] == "detection":
            self.latencies.append(1000 * (time.monotonic() - message["t"]))
        elif message["type"] == "fire":
            self.fires.add(message["id"])
        elif message["type"] == "status":
            self.dropped = sum(camera["dropped"] for camera in message["cameras"].values())
            for rail, watts in power_watts().items():
                self.watts[rail].append(watts)


def fly(settings: Settings) -> Live:
    """Run the service until the recordings end, with a simulated autopilot to place fires."""
    pilot = Pilot(HOVER)
    subscriber = Subscriber(settings.zmq.bind)
    linked = settings.model_copy(update={"mavlink": MavlinkSettings(endpoint=pilot.endpoint)})
    service = Service(linked, lambda _: None)
    pilot.start()
    subscriber.start()
    start = time.monotonic()
    spent = time.process_time()
    service.run()
    busy = (time.process_time() - spent) / (time.monotonic() - start)
    pilot.landed.set()
    subscriber.listening = False
    subscriber.join()
    median, p99 = np.percentile(subscriber.latencies, [50, 99]).round(1).tolist()
    return Live(
        looks=len(subscriber.latencies),
        fires=len(subscriber.fires),
        dropped_frames=subscriber.dropped,
        latency_median_ms=median,
        latency_p99_ms=p99,
        cores_busy=round(busy, 2),
        peak_memory_mb=peak_memory_mb(),
        power_w={rail: round(fmean(samples), 2) for rail, samples in subscriber.watts.items()},
    )


def peak_memory_mb() -> float | None:
    """This process's peak, or None without /proc. `getrusage` would include the parent's."""
    status = PROCESS_STATUS.read_text() if PROCESS_STATUS.exists() else ""
    found = re.search(r"VmHWM:\s*(\d+) kB", status)
    return round(int(found[1]) * 1024 / 1e6, 1) if found else None
