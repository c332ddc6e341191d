"""MAVLink peers on loopback."""

import select
import socket
import threading
import time
from collections import deque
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
def flown(world, flight, obeys=True, audible=lambda: True, also=b"", heard=None):
    """The simulator's autopilot, in real time. It sends its streams only if it `obeys`.

    The packets `also` go ten times a second, and a heartbeat among them replaces its own.
    What it is told goes into the list `heard`.
    """
    autopilot = sim.Autopilot(world, flight, sim.Bias(), time.time())
    if heard is not None:
        autopilot.heard = heard
    if any(message.get_type() == "HEARTBEAT" for message in parse(also)):
        del autopilot.intervals["HEARTBEAT"]
    start, done = time.monotonic(), threading.Event()

    def serve():
        peer, also_due = None, start
        while not done.is_set():
            with suppress(TimeoutError):
                data, peer = link.recvfrom(4096)
                autopilot.hear(data if obeys else b"")
            if peer and also and time.monotonic() >= also_due:
                link.sendto(also, peer)
                also_due = time.monotonic() + 0.1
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


class ArduPilot:
    """Its routing and its answers to requests, on an injected clock, between two ports.

    It forwards only to a port on which it has heard a sender. It `has` only some messages, and
    complains to the pilot when it is asked for another.
    """

    GROUND_STATION = 255

    def __init__(self, has=(), parameters=None, system=1):
        self.has = {"GLOBAL_POSITION_INT", "ATTITUDE", "SYSTEM_TIME", "GPS_RAW_INT", *has}
        self.has |= {"DISTANCE_SENSOR", "HOME_POSITION"}
        self.parameters = parameters or {}
        self.system = system
        self.streaming = set()
        self.complaints = []
        self.texts = []
        self.ground_station_alive = False
        self._routes = set()
        self._waiting = {"companion": b"", "radio": b""}

    def hear(self, port, data):
        link = mavlink.MAVLink(None)
        link.robust_parsing = True
        for message in link.parse_buffer(data) or ():
            if message.get_type() == "BAD_DATA" or not message.get_srcSystem():
                continue
            self._routes.add(port)
            if message.get_type() == "HEARTBEAT":
                self.ground_station_alive |= message.get_srcSystem() == self.GROUND_STATION
            if message.get_type() == "STATUSTEXT":
                self.texts.append(message.text)
            if getattr(message, "target_system", 0) == self.system:
                self._waiting[port] += self._answer(message)
                continue
            for other in self._routes - {port}:
                self._waiting[other] += bytes(message.get_msgbuf())

    def speak(self, port):
        data, self._waiting[port] = self._waiting[port], b""
        return heartbeat(self.system) + data

    def reboot(self):
        self._routes.clear()
        self.streaming.clear()

    def _answer(self, request):
        if request.get_type() == "PARAM_REQUEST_READ":
            if request.param_id not in self.parameters:
                return b""
            return parameter(request.param_id, self.parameters[request.param_id], self.system)
        number = int(request.param1)
        name = mavlink.mavlink_map[number].msgname
        if request.command == mavlink.MAV_CMD_GET_MESSAGE_INTERVAL:
            interval = -1 if name in self.has else 0
            return packet("message_interval", number, interval, system=self.system)
        if name in self.has:
            self.streaming.add(name)
        else:
            self.complaints.append(f"No ap_message for mavlink id ({number})")
        return b""


def parameter(name, value, system=1):
    return packet("param_value", name.encode(), value, 2, 1, 0, system=system)


def forwarded_by_qgroundcontrol(data):
    """It passes every packet on without its signature."""
    return b"".join(
        message.pack(mavlink.MAVLink(None, message.get_srcSystem(), message.get_srcComponent()))
        for message in parse(data)
    )


class Proxy:
    """A TCP line that can be slow, late or cut. Like a modem, it buffers all that it is given."""

    def __init__(self, port, bytes_per_s=None, delay_s=0.0):
        self.bytes_per_s = bytes_per_s
        self.delay_s = delay_s
        self.is_cut = False  # what is sent meanwhile vanishes, and nobody is told
        self.bytes_up = 0
        self._target = ("127.0.0.1", port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._peers = {}
        self._callers = set()
        self._on_the_way = {True: deque(), False: deque()}
        self._free_t = {True: 0.0, False: 0.0}
        self._resets = threading.Event()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        for each in (self._server, *self._peers):
            each.close()

    def mend(self):
        """After a cut, the old connections are dead."""
        self._resets.set()

    def _serve(self):
        while not self._done.is_set():
            if self._resets.is_set():
                for each in list(self._peers):
                    self._drop(each)
                self.is_cut = False
                self._resets.clear()
            for ready in select.select([self._server, *self._peers], [], [], 0.01)[0]:
                if ready is self._server:
                    self._accept()
                elif ready in self._peers:
                    self._read(ready)
            for queue in self._on_the_way.values():
                while queue and queue[0][0] <= time.monotonic():
                    self._deliver(*queue.popleft()[1:])

    def _accept(self):
        caller = self._server.accept()[0]
        try:
            callee = socket.create_connection(self._target)
        except OSError:
            caller.close()
            return
        self._peers |= {caller: callee, callee: caller}
        self._callers.add(caller)

    def _read(self, source):
        try:
            data = source.recv(256 if self.bytes_per_s else 1 << 16)
        except OSError:
            data = b""
        if self.is_cut and data:
            return
        up = source in self._callers
        self.bytes_up += len(data) * up
        sending_s = len(data) / self.bytes_per_s if self.bytes_per_s else 0
        self._free_t[up] = max(self._free_t[up], time.monotonic()) + sending_s
        target = self._peers[source]
        self._on_the_way[up].append((self._free_t[up] + self.delay_s, target, data))
        if not data:
            self._drop(source)

    def _deliver(self, target, data):
        if self.is_cut:
            return
        with suppress(OSError):
            if data:
                target.sendall(data)
            else:
                self._drop(target)

    def _drop(self, end):
        self._peers.pop(end, None)
        end.close()
