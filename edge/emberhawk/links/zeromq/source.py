"""The ground's end of one aircraft's ZeroMQ socket."""

import re
import secrets
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread

import zmq
from zmq.utils.monitor import recv_monitor_message

from emberhawk.errors import InputError
from emberhawk.links.curve import key_pair, public_key
from emberhawk.links.heard import DelayMeter, Heading, Heard, Inbox
from emberhawk.links.zeromq.streams import PRIVATE
from emberhawk.messages import Problem
from emberhawk.settings.links import is_zeromq_endpoint

WAIT_S = 0.1
READ_AT_ONCE = 200
# These notice a link that died without a goodbye, so that the socket connects again.
HEARTBEAT_EVERY_MS = 2000
HEARTBEAT_TIMEOUT_MS = 10_000
REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


class ZeromqSource:
    """Listens to one aircraft over ZeroMQ, on a private stream in which fires come first.

    It also subscribes to everything public, which is all that the first release offers. An aircraft
    that grants the private stream withdraws that subscription.
    """

    def __init__(
        self, endpoint: str, secret: Path | None, server: Path | None, arrived: Event
    ) -> None:
        self._endpoint = endpoint
        self._inbox = Inbox(arrived)
        self._delays = DelayMeter()
        self._token = PRIVATE + secrets.token_hex(8).encode()
        self._problem: Problem | None = None
        self._closing = Event()
        with ExitStack() as stack:
            self._context = zmq.Context()
            stack.callback(self._context.destroy, 0)
            self._socket = self._context.socket(zmq.SUB)
            events = REFUSED | zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._monitor = self._socket.get_monitor_socket(events)
            self._connect(secret, server)
            stack.pop_all()
        self._thread = Thread(target=self._run, name=endpoint, daemon=True)
        self._thread.start()

    def take(self) -> list[Heard]:
        return self._inbox.take()

    def problems(self) -> list[Problem]:
        problem = self._problem
        return [problem] if problem else []

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._socket.disable_monitor()
        self._context.destroy(0)

    def _connect(self, secret: Path | None, server: Path | None) -> None:
        shown = re.sub(r".*@", "***@", self._endpoint)  # a broker's login may have been typed
        mistyped = InputError(f"{shown}: expected an endpoint like tcp://HOST:5555")
        if not is_zeromq_endpoint(self._endpoint):
            raise mistyped
        if secret and server:
            self._socket.curve_publickey, self._socket.curve_secretkey = key_pair(secret)
            self._socket.curve_serverkey = public_key(server)
        self._socket.setsockopt(zmq.IPV6, "[" in self._endpoint)
        self._socket.setsockopt(zmq.HEARTBEAT_IVL, HEARTBEAT_EVERY_MS)
        self._socket.setsockopt(zmq.HEARTBEAT_TIMEOUT, HEARTBEAT_TIMEOUT_MS)
        self._socket.subscribe(b"")
        self._socket.subscribe(self._token)
        try:
            self._socket.connect(self._endpoint)
        except zmq.ZMQError:
            raise mistyped from None

    def _run(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._monitor, zmq.POLLIN)
        while not self._closing.wait(WAIT_S if self._inbox.is_full else 0):
            ready = dict(poller.poll(round(WAIT_S * 1000)))
            if self._socket in ready and not self._inbox.is_full:
                self._read()
            elif self._monitor in ready:
                self._take_event(recv_monitor_message(self._monitor)["event"])

    def _take_event(self, event: int) -> None:
        if event & REFUSED:
            detail = "the keys were refused; check --key, --server-key and the allowed clients"
            self._problem = Problem.critical("zeromq", "keys_refused", detail)
        else:
            self._problem = None

    def _read(self) -> None:
        latest = None
        for _ in range(READ_AT_ONCE):
            if not self._socket.poll(0):
                break
            topic, *parts = self._socket.recv_multipart()
            if topic != self._token:
                self._deliver(parts)
            elif parts:
                latest = parts[0]
                self._deliver(parts[1:])
        if latest is not None:
            receipt = b"%s/%s" % (self._token, latest)
            self._socket.subscribe(receipt)  # the only thing that a SUB socket can say
            self._socket.unsubscribe(receipt)

    def _deliver(self, parts: list[bytes]) -> None:
        if not parts:
            return
        heading = Heading.of(parts[0])
        delay_s = None
        if heading and heading.type == "status":
            delay_s = self._delays.measure(heading, time.monotonic())
        jpeg = parts[1] if len(parts) > 1 else b""
        self._inbox.put(Heard(self._endpoint, parts[0], jpeg, delay_s=delay_s))
