"""MAVLink peers on loopback."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from emberhawk.sim import autopilot as sim


def packet(name, *fields, system=1, component=1, **named):
    codec = mavlink.MAVLink(None, system, component)
    return getattr(codec, f"{name}_encode")(*fields, **named).pack(codec)


def heartbeat(system=1):
    kind, autopilot = mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
    return packet("heartbeat", kind, autopilot, 0, 0, mavlink.MAV_STATE_ACTIVE, system=system)


def parse(data):
    return mavlink.MAVLink(None).parse_buffer(bytes(data)) or []


class Autopilot:
    """Sends heartbeats, and forwards what the companion says to a ground station."""

    def __init__(self, system, forward_to):
        self._system, self._ground = system, ("127.0.0.1", forward_to)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.2)
        self.port, self.heard = self._socket.getsockname()[1], []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._socket.close()

    def senders(self):
        return [(message.get_srcSystem(), message.get_srcComponent()) for message in self.heard]

    def _serve(self):
        peers = {self._ground}
        while not self._done.is_set():
            for peer in peers:
                self._socket.sendto(heartbeat(self._system), peer)
            with suppress(TimeoutError):
                while (received := self._socket.recvfrom(4096))[1] == self._ground:
                    pass
                peers.add(received[1])
                self.heard += parse(received[0])
                self._socket.sendto(received[0], self._ground)


@contextmanager
def flown(world, flight, obeys=True, audible=lambda: True):
    """The simulator's autopilot, in real time. It sends its streams only if it `obeys`."""
    autopilot = sim.Autopilot(world, flight, sim.Bias(), time.time())
    start, done = time.monotonic(), threading.Event()

    def serve():
        peer = None
        while not done.is_set():
            with suppress(TimeoutError):
                data, peer = link.recvfrom(4096)
                autopilot.hear(data if obeys else b"")
            if peer and (said := autopilot.speak(time.monotonic() - start)) and audible():
                link.sendto(said, peer)

    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(0.01)
        (thread := threading.Thread(target=serve)).start()
        try:
            yield f"udpout:127.0.0.1:{link.getsockname()[1]}"
        finally:
            done.set()
            thread.join()
