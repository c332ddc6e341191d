"""How soon the map page loads, and shows a new fire, with 10 aircraft and 2,000 fires.

Usage: python benchmarks/ground_page.py

It needs `chromium` on the PATH. The aircraft are made up, and use the service's own link.
It exits with 1 if the slowest load or the slowest new fire misses its limit.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from io import BytesIO
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright
from repeating import repeating

from emberhawk.geo.legs import LegBuilder
from emberhawk.links.zeromq import ZeromqLink, free_endpoint
from emberhawk.messages import Coverage, Detection, Fire, Message, Picture, Preview, Stamper, Status
from emberhawk.settings.links import ZmqSettings
from emberhawk.sim.world import World

AIRCRAFT, FIRES_EACH, FLOWN_S = 10, 200, 1200
LOADS, NEW_FIRES = 10, 20
LOAD_LIMIT_S, NEW_FIRE_LIMIT_S = 2.0, 1.0
SECTOR_M, LANE_M, SPEED_M_S, FIRES_TO_A_PATCH = 1000, 80, 10, 25
TICK_S, WINDOW_OPENS_S = 0.5, 2.0
WORLD = World()

# Resolves to the time just after the first frame that is painted with the text in the element.
PAINTED = """([id, text]) => new Promise((done) => {
    setTimeout(() => done(Infinity), 60000);
    const check = () => document.getElementById(id)?.textContent.includes(text)
        ? scheduler.postTask(() => done(Date.now() / 1000), { priority: "user-blocking" })
        : requestAnimationFrame(check);
    requestAnimationFrame(check);
})"""


def noise_jpeg(width: int, height: int) -> bytes:
    buffer = BytesIO()
    Image.effect_noise((width, height), 12).save(buffer, "JPEG")
    return buffer.getvalue()


class Aircraft:
    """It flies lanes over its own square kilometre, where fires lie in patches off the edges."""

    evidence, preview = noise_jpeg(320, 240), noise_jpeg(640, 360)

    def __init__(self, number: int) -> None:
        self.endpoint = free_endpoint()
        self._link = ZeromqLink(ZmqSettings(bind=self.endpoint))
        self.close = self._link.close
        self._stamp = Stamper(f"hawk-{number + 1}")
        self._incident = f"{number:08x}"
        self._link.begin(self._incident, [], [])
        self._stamp.utc_offset = time.time() - FLOWN_S
        self._corner = complex(number % 4, number // 4) * SECTOR_M
        self._random, self._lock = random.Random(number), Lock()
        self._patch, self._fires = 0j, 0
        self.t = 0.0

    def recall_the_past(self) -> None:
        """Its flight so far and its fires, as a station that joins late is told them."""
        builder = LegBuilder(self._incident, self._stamp.boot)
        for second in range(FLOWN_S):
            self.t = second
            builder.flew(self.t, *self._lat_lon(self._here())[::-1])
            builder.examined(self.t, self._footprint(), None)
            if second % (FLOWN_S // FIRES_EACH) == 0:
                self.find_fire()
        for leg in builder.take():
            minute = {"start_t": leg.key.start_t, "path": leg.path, "examined": leg.areas()}
            self._send(Coverage, incident=self._incident, **minute)

    def fly(self, seconds: float) -> None:
        """Its position, and the ground that its camera sees."""
        self.t += seconds
        lat, lon = self._lat_lon(self._here())
        aircraft = {"lat": lat, "lon": lon, "alt_msl_m": 640, "heading_deg": 0}
        health = {"ok": True, "problems": [], "backend": "none", "gate_score": None, "cameras": {}}
        self._send(Status, **health, fires=self._fires, incident=self._incident, aircraft=aircraft)
        frame = {"camera": "rgb", "frame": 0, "width": 1920, "height": 1080, "objects": []}
        self._send(Detection, **frame, footprint=self._footprint())

    def show(self) -> None:
        self._send(Preview, camera="rgb", objects=[], jpeg=self.preview)

    def find_fire(self) -> str:
        """Gives the name that the page will show."""
        if self._fires % FIRES_TO_A_PATCH == 0:
            self._patch = complex(*(self._random.uniform(0.2, 0.8) for _ in "xy")) * SECTOR_M
        self._fires += 1
        lat, lon = self._lat_lon(self._patch + self._scatter(40))
        key = {"incident": self._incident, "id": self._fires}
        position = {"lat": lat, "lon": lon, "alt_msl_m": 540, "error_m": 6}
        seen = {"sensors": ["thermal"], "labels": ["hotspot"], "score": 0.9, "position": position}
        self._send(Fire, **key, **seen, revision=1, peak_celsius=self._random.uniform(80, 400))
        self._send(Picture, **key, camera="thermal", objects=[], jpeg=self.evidence)
        return f"Hotspot {self._fires} {self._stamp.vehicle}"

    def _send(self, kind: type[Message], **fields: Any) -> None:
        with self._lock:
            self._link.publish(kind.model_validate({**self._stamp(self.t), **fields}))

    def _here(self) -> complex:
        lane, along = divmod(self.t * SPEED_M_S, SECTOR_M)
        return complex(lane * LANE_M % SECTOR_M, SECTOR_M - along if lane % 2 else along)

    def _footprint(self) -> list[tuple[float, float]]:
        corners = [self._here() + (45 + 45j) * 1j**n + self._scatter(2) for n in range(4)]
        return [self._lat_lon(corner)[::-1] for corner in corners]

    def _lat_lon(self, point: complex) -> tuple[float, float]:
        return WORLD.lat_lon((self._corner + point).real, (self._corner + point).imag)

    def _scatter(self, metres: float) -> complex:
        return complex(self._random.gauss(0, metres), self._random.gauss(0, metres))


@contextmanager
def station(fleet: list[Aircraft]) -> Iterator[str]:
    """`emberhawk ground` in a process of its own. Gives its address."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "emberhawk", "ground", "--port", "0", "--dir", folder]
        command += [aircraft.endpoint for aircraft in fleet]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield next(line for line in process.stdout or () if "The map" in line).split()[-1]
            finally:
                process.terminate()


def flying(fleet: list[Aircraft]) -> AbstractContextManager[None]:
    def fly() -> None:
        for aircraft in fleet:
            aircraft.fly(TICK_S)
            aircraft.show()

    return repeating(fly, TICK_S)


def load(browser: Browser, address: str) -> tuple[Page, float]:
    """With an empty cache, until every fire is drawn."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.add_init_script(f"loaded = ({PAINTED})(['counts', '{AIRCRAFT * FIRES_EACH} open'])")
    time.sleep(WINDOW_OPENS_S)
    start = time.time()
    page.goto(address)
    return page, page.evaluate("loaded") - start


def load_seconds(browser: Browser, address: str) -> float:
    page, seconds = load(browser, address)
    page.close()
    return seconds


def new_fire_seconds(page: Page, aircraft: Aircraft) -> float:
    time.sleep(random.uniform(0.5, 1.0))
    start = time.time()
    return float(page.evaluate(PAINTED, ["news", aircraft.find_fire()]) - start)


def measure(browser: Browser, fleet: list[Aircraft], address: str) -> list[list[float]]:
    with flying(fleet):
        load_seconds(browser, address)  # waits until the station has heard everything
        loads = [load_seconds(browser, address) for _ in range(LOADS)]
        page, _ = load(browser, address)
        return [loads, [new_fire_seconds(page, fleet[n % AIRCRAFT]) for n in range(NEW_FIRES)]]


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("needs chromium on the PATH")
    with ExitStack() as stack:
        fleet = [stack.enter_context(closing(Aircraft(number))) for number in range(AIRCRAFT)]
        for aircraft in fleet:
            aircraft.recall_the_past()
        address = stack.enter_context(station(fleet))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        results = measure(browser, fleet, address)
    print("| | Runs | Median, s | Slowest, s | Limit, s |\n|---|---|---|---|---|")
    limits = {"Page load": LOAD_LIMIT_S, "New fire": NEW_FIRE_LIMIT_S}
    for (name, limit), runs in zip(limits.items(), results, strict=True):
        print(
            f"| {name} | {len(runs)} | {statistics.median(runs):.2f} | {max(runs):.2f} | {limit} |"
        )
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    sys.exit(any(max(runs) > limit for runs, limit in zip(results, limits.values(), strict=True)))


if __name__ == "__main__":
    main()
