"""The real service and models, on a simulated aircraft with Wi-Fi and a telemetry radio."""

import socket
import time
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event, Thread

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk import InputError, load_settings
from emberhawk.capture.sources import Source
from emberhawk.frames import Frame
from emberhawk.service import Service
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import Eye, straight, turned
from emberhawk.sim.render import Renderer
from emberhawk.sim.world import World
from running import PATIENCE_S, free_port, wait_for

HEIGHT_M = 70
HFOV_DEG = 50
SIZE = (320, 256)
FPS = 5


class Relay:
    """A TCP connection that can be cut, as Wi-Fi can."""

    def __init__(self, port):
        self._port = port
        self._server = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.is_cut = False
        self.endpoint = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._server)
        self.cut()
        for each in self._sockets:
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._join(self._server.accept()[0])

    def _join(self, near):
        try:
            if self.is_cut:
                raise ConnectionError
            far = socket.create_connection(("127.0.0.1", self._port))
        except OSError:
            near.close()
            return
        self._sockets += [near, far]
        for ends in ((near, far), (far, near)):
            Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class RealAircraft:
    """It looks straight down. `fires` and `gps_error_m` may change, and it may boot again."""

    def __init__(self, folder, *fires, name="hawk-1", east=0, speed=0, radio_port=None):
        self.fires = fires
        self.gps_error_m = 0
        self.messages = []
        self.radio_port = radio_port or free_port(socket.SOCK_DGRAM)
        self.radio = f"udpin:127.0.0.1:{self.radio_port}"
        self._port = free_port()
        self.wifi = Relay(self._port)
        self._name = name
        self._folder = folder / name
        self._flight = straight(World().point(east, 0, HEIGHT_M), heading=0, speed=speed)
        self._start = time.monotonic()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wifi.close()

    def flown_s(self):
        return time.monotonic() - self._start

    def wait_until_flying(self):
        """Until it next says that it knows where it is, and what time it is."""
        start = len(self.messages)
        wait_for(
            lambda: any(m.type == "status" and m.aircraft and m.time for m in self.messages[start:])
        )

    def wait_for_place(self, number):
        """Until it has told where that fire is."""
        wait_for(
            lambda: any(m.type == "fire" and m.id == number and m.position for m in self.messages)
        )

    @contextmanager
    def booted(self, cameras=("thermal",), dead=(), hours_ahead=0):
        def open_camera(camera, _):
            if camera in dead:
                raise InputError("no such device")
            return Source("simulator", self._frames(camera), FPS, None, live=True)

        with socket.socket(type=socket.SOCK_DGRAM) as port:
            port.bind(("127.0.0.1", 0))
            settings = load_settings(
                vehicle=self._name,
                mount={"pitch_deg": -90},
                mavlink={"endpoint": f"udpout:127.0.0.1:{port.getsockname()[1]}"},
                zmq={"bind": f"tcp://127.0.0.1:{self._port}", "preview_hz": 2},
                storage={"dir": str(self._folder)},
                **{camera: {"source": "simulator", "hfov_deg": HFOV_DEG} for camera in cameras},
            )
            service = Service(settings, self.messages.append, open_camera)
            landed = Event()
            utc = time.time() - self.flown_s() + 3600 * hours_ahead
            threads = [
                Thread(target=service.run),
                Thread(target=self._pilot, args=(port, utc, landed)),
            ]
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                service.stop()
                landed.set()
                for thread in threads:
                    thread.join(PATIENCE_S)

    def _frames(self, camera):
        drawn = renderer = None
        for index in count():
            time.sleep(1 / FPS)
            if drawn != self.fires:
                drawn = self.fires
                renderer = Renderer(World(fires=drawn))
            t = self.flown_s()
            state = self._flight(t)
            eye = Eye(state.position, turned(state.axes(), 0, -90), HFOV_DEG, SIZE)
            yield Frame(camera, index, t, getattr(renderer, camera)(eye, t))

    def _pilot(self, port, utc, landed):
        """Like a real autopilot, it passes all that it hears and says on to the radio."""
        autopilot = Autopilot(World(), self._flight, Bias(), utc)
        radio = ("127.0.0.1", self.radio_port)
        companion = None
        port.settimeout(0.05)
        while not landed.is_set():
            with suppress(OSError):
                data, companion = port.recvfrom(4096)
                autopilot.hear(data)
                port.sendto(data, radio)
            if companion and (packets := autopilot.speak(self.flown_s())):
                for peer in (companion, radio):
                    port.sendto(self._gps_accuracy() + packets, peer)

    def _gps_accuracy(self):
        if not self.gps_error_m:
            return b""
        link = dialect.MAVLink(None, 1, dialect.MAV_COMP_ID_AUTOPILOT1)
        fix = link.gps_raw_int_encode(0, 3, *[0] * 7, 9, h_acc=1000 * self.gps_error_m)
        return fix.pack(link)
