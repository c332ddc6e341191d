"""How soon one ground station shows 100 aircraft and 10,000 fires that come through a broker.

Usage: PYTHONPATH=tests python benchmarks/fleet.py

It needs Mosquitto and openssl on the PATH. The broker has the shipped configuration, with TLS. The
aircraft are made up, and use the service's own link. A fire counts as on the page when the request
that the page waits on gives it. It exits with 1 if the slowest run misses a limit.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

import psutil  # type: ignore[import-untyped]
from repeating import repeating

from brokers import Broker  # type: ignore[import-not-found]
from emberhawk.links.mqtt_link import MqttLink
from emberhawk.messages import Aircraft, Fire, Position, Stamper, Status
from emberhawk.settings import Settings
from emberhawk.sim.world import World

AIRCRAFT = 100
FIRES_EACH = 100
LATE_VIEWERS = 2
NEW_FIRES = 20
LATE_VIEWER_LIMIT_S = 10.0
NEW_FIRE_LIMIT_S = 1.0
SECTOR_M = 1000
FIRES_APART_M = 60
GIVE_UP_S = 300
WORLD = World()


@dataclass(frozen=True)
class Timing:
    """By the clock, and in the station's own processor time, which a busy computer changes less."""

    wall_s: float
    processor_s: float

    def since(self, start: "Timing") -> "Timing":
        return Timing(self.wall_s - start.wall_s, self.processor_s - start.processor_s)


class MadeUpAircraft:
    """It has a square kilometre of its own, in which its fires lie in rows."""

    def __init__(self, number: int, settings: Settings) -> None:
        self.link = MqttLink(settings)
        self.close = self.link.close
        self._stamp = Stamper(settings.vehicle)
        self._stamp.utc_offset = time.time() - time.monotonic()
        self._incident = f"{number + 1:08x}"
        self._east_m = number % 10 * SECTOR_M
        self._north_m = number // 10 * SECTOR_M
        self._fires = 0
        self.link.begin(self._incident, [self._next_fire() for _ in range(FIRES_EACH)], [])

    def report(self) -> None:
        lat, lon = WORLD.lat_lon(self._east_m, self._north_m)
        status = Status(
            **self._stamp(time.monotonic()),
            ok=True,
            problems=[],
            backend="none",
            gate_score=None,
            fires=self._fires,
            cameras={},
            incident=self._incident,
            aircraft=Aircraft(lat=lat, lon=lon, alt_msl_m=640, heading_deg=0),
        )
        self.link.publish(status)

    def find_fire(self) -> str:
        """Gives its key on the page."""
        fire = self._next_fire()
        self.link.publish(fire)
        return f"{fire.vehicle}/{fire.incident}/{fire.id}"

    def _next_fire(self) -> Fire:
        row, column = divmod(self._fires, 10)
        self._fires += 1
        east_m = self._east_m + column * FIRES_APART_M
        lat, lon = WORLD.lat_lon(east_m, self._north_m + row * FIRES_APART_M)
        return Fire(
            **self._stamp(time.monotonic()),
            incident=self._incident,
            id=self._fires,
            revision=1,
            sensors=["thermal"],
            labels=["hotspot"],
            score=0.9,
            position=Position(lat=lat, lon=lon, alt_msl_m=540, error_m=6),
            peak_celsius=random.uniform(80, 400),
        )


class Page:
    """Asks the station for changes, as the page does."""

    def __init__(self, address: str, process_id: int) -> None:
        self._process = psutil.Process(process_id)
        self.places: set[str] = set()
        self._address = address.rstrip("/")
        self._query = ""

    def now(self) -> Timing:
        used = self._process.cpu_times()
        return Timing(time.monotonic(), used.user + used.system)

    def wait_until(self, condition: Callable[[], bool]) -> Timing:
        deadline = time.monotonic() + GIVE_UP_S
        while not condition():
            if time.monotonic() > deadline:
                sys.exit(f"a fire never reached the page, which has {len(self.places)}")
            self._update()
        return self.now()

    def _update(self) -> None:
        with urlopen(f"{self._address}/api/changes{self._query}") as answer:
            changes = json.load(answer)
        self._query = "?run={run}&version={version}".format(**changes["header"])
        self.places.update(key for key, place in changes["places"] if place)


def report_all(fleet: list[MadeUpAircraft]) -> None:
    for aircraft in fleet:
        aircraft.report()


@contextmanager
def station(broker: Any) -> Iterator[Page]:
    """`emberhawk ground` in a process of its own, with an empty folder."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "emberhawk", "ground", "--port", "0", "--dir", folder]
        command += [broker.endpoint(), *broker.options()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                lines = process.stdout or ()
                address = next(line for line in lines if "The map" in line).split()[-1]
                yield Page(address, process.pid)
            finally:
                process.terminate()


def wait_until_delivered(fleet: list[MadeUpAircraft]) -> None:
    deadline = time.monotonic() + GIVE_UP_S
    for aircraft in fleet:
        while aircraft.link.has_news or aircraft.link.problems():
            if time.monotonic() > deadline:
                sys.exit(f"the fires never reached the broker: {aircraft.link.problems()}")
            time.sleep(0.5)


def new_fire(page: Page, aircraft: MadeUpAircraft) -> Timing:
    time.sleep(random.uniform(0.2, 0.7))
    start = page.now()
    key = aircraft.find_fire()
    return page.wait_until(lambda: key in page.places).since(start)


def whole(page: Page) -> Timing:
    return page.wait_until(lambda: len(page.places) >= AIRCRAFT * FIRES_EACH)


def measure(broker: Any, fleet: list[MadeUpAircraft]) -> tuple[list[Timing], list[Timing]]:
    """A late viewer's time counts from the start of its process."""
    late_viewers: list[Timing] = []
    new_fires: list[Timing] = []
    for run in range(LATE_VIEWERS):
        start = Timing(time.monotonic(), 0)
        with station(broker) as page:
            late_viewers.append(whole(page).since(start))
            if run == LATE_VIEWERS - 1:
                new_fires = [new_fire(page, random.choice(fleet)) for _ in range(NEW_FIRES)]
    return late_viewers, new_fires


def cell(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f}, {max(seconds):.2f}"


def main() -> None:
    random.seed(0)
    names = [f"hawk-{number + 1}" for number in range(AIRCRAFT)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        broker = stack.enter_context(Broker(folder, names))
        fleet = [
            stack.enter_context(closing(MadeUpAircraft(number, broker.settings(name))))
            for number, name in enumerate(names)
        ]
        wait_until_delivered(fleet)
        with repeating(lambda: report_all(fleet), every_s=1):
            late_viewers, new_fires = measure(broker, fleet)
    rows = [
        ("A late viewer has every fire", late_viewers, LATE_VIEWER_LIMIT_S),
        ("A new fire is on the page", new_fires, NEW_FIRE_LIMIT_S),
    ]
    print("| Median and slowest, s | Runs | By the clock | Processor | Limit |")
    print("|---|---|---|---|---|")
    for name, runs, limit in rows:
        wall = cell([run.wall_s for run in runs])
        processor = cell([run.processor_s for run in runs])
        print(f"| {name} | {len(runs)} | {wall} | {processor} | {limit} |")
    sys.exit(any(run.wall_s > limit for _, runs, limit in rows for run in runs))


if __name__ == "__main__":
    main()
