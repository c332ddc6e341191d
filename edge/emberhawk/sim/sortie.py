"""The demo's flight, in real time: two cameras, and an autopilot on a loopback port."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread

from emberhawk.capture.sources import Source
from emberhawk.frames import Camera, Frame
from emberhawk.settings.cameras import CameraSettings
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import Eye, Flight, out_and_back, straight, turned
from emberhawk.sim.render import Renderer
from emberhawk.sim.wildfire import Wildfire
from emberhawk.sim.world import Blaze, World

WORLD = World(fires=(Blaze(-14, 135, 4.5), Blaze(22, 215, 3.5, 310), Blaze(-8, 305, 5, 560)))
BIAS = Bias(
    east=1.2, north=-0.9, height=1.5, heading=1.5, pitch=0.4, roll=-0.3, timing=0.03, noise=0.15
)
HEIGHT_M = 100.0
SPEED = 12.0
SECONDS = 28.0
PITCH_DEG = -75.0
MOST_LATE_S = 0.1  # a frame is timed as it arrives, so a late one misplaces its fires
CAMERAS: dict[Camera, tuple[float, tuple[int, int], float]] = {  # field of view, size, rate
    "rgb": (60.0, (640, 368), 15.0),
    "thermal": (50.0, (320, 256), 9.0),
}


@dataclass(frozen=True)
class Scenario:
    """A world and a flight over it. A wildfire's outline is judged as it was at `judged_s`."""

    world: World
    flight: Flight
    seconds: float
    pitch_deg: float
    summary: str
    judged_s: float = 0


def three_fires() -> Scenario:
    flight = straight(WORLD.point(0, 0, HEIGHT_M), heading=0, speed=SPEED)
    summary = f"at {HEIGHT_M:.0f} m over {len(WORLD.fires)} fires"
    return Scenario(WORLD, flight, SECONDS, PITCH_DEG, summary)


def growing_fire() -> Scenario:
    """It spreads faster than most, so that it grows enough between two passes a minute apart."""
    wildfire = Wildfire(head_m=75, head_m_s=0.6, towards_deg=15, stumps=((0, 10), (12, 45)))
    seconds = 84
    height_m = 200
    outside = [(25, 15), (130, 30), (290, 20)]  # in which direction, and how far at the end
    spots = [wildfire.outside(azimuth, clear_m + 2, seconds) for azimuth, clear_m in outside]
    world = World(fires=tuple(Blaze(*spot, radius_m=2) for spot in spots), wildfire=wildfire)
    flight = out_and_back(world.point(-20, -190, height_m), length_m=590, apart_m=50, speed=15)
    summary = f"at {height_m} m, twice over a growing fire with {len(spots)} spot fires"
    return Scenario(world, flight, seconds, -87, summary, judged_s=66)


class Pilot(Thread):
    """An autopilot on a loopback port. The flight's clock starts with the thread."""

    def __init__(self, flight: Flight, world: World = WORLD) -> None:
        super().__init__(name="autopilot", daemon=True)
        self._flight = flight
        self._start = 0.0
        self.autopilot = Autopilot(world, flight, BIAS, time.time())
        self.landed = Event()
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.02)
        self.endpoint = f"udpout:127.0.0.1:{self._socket.getsockname()[1]}"

    def start(self) -> None:
        self._start = time.monotonic()
        super().start()

    def flown_s(self) -> float:
        return time.monotonic() - self._start

    def run(self) -> None:
        companion = None
        with self._socket:
            while not self.landed.is_set():
                with suppress(OSError):
                    data, companion = self._socket.recvfrom(4096)
                    self.autopilot.hear(data)
                packets = self.autopilot.speak(self.flown_s()) if companion else b""
                if companion and packets:
                    self._socket.sendto(packets, companion)


class Sortie(Pilot):
    """An autopilot and two cameras, flying a scenario."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.flight, scenario.world)
        self.scenario = scenario
        self._renderer = Renderer(scenario.world)

    def open(self, camera: Camera, _: CameraSettings) -> Source:
        return Source("simulator", self._frames(camera), CAMERAS[camera][2], None, live=False)

    def picture(self, camera: Camera, t: float) -> Frame:
        state = self._flight(t)
        hfov, size, rate = CAMERAS[camera]
        eye = Eye(state.position, turned(state.axes(), 0, self.scenario.pitch_deg), hfov, size)
        render = self._renderer.rgb if camera == "rgb" else self._renderer.thermal
        return Frame(camera, round(t * rate), t, render(eye, t))

    def _frames(self, camera: Camera) -> Iterator[Frame]:
        """Each is drawn ahead by what drawing takes, less any one stall, and delivered on time."""
        period = 1 / CAMERAS[camera][2]
        joined = self.flown_s()
        t = joined
        drawing_s = [period, period]
        while True:
            began = self.flown_s()
            t = max(t + period, began + min(drawing_s))
            if t >= self.scenario.seconds:
                return
            frame = self.picture(camera, t)
            drawing_s = [drawing_s[-1], self.flown_s() - began]
            if began + drawing_s[-1] < t + MOST_LATE_S:
                yield Frame(camera, frame.index, t - joined, frame.pixels)
