"""The aircraft's ZeroMQ socket, and the thread that serves it."""

import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Lock, Thread

import zmq

from emberhawk.errors import InputError
from emberhawk.links.curve import AllowedClients, key_pair
from emberhawk.links.holdings import Holdings
from emberhawk.links.zeromq.streams import REQUEST, TOPICS, PrivateStreams, PublicStream
from emberhawk.messages import Fire, Message, Picture, Problem
from emberhawk.settings.links import ZmqSettings
from emberhawk.waiting import Flag

LINGER_MS = 500
BACKLOG = 10_000  # messages held for each subscriber; it must take all fires at once
MAX_SUBSCRIPTION_BYTES = 1024
TICK_S = 0.02
REQUESTS_A_TICK = 5000
SUBSCRIBE = b"\x01"
UNSUBSCRIBE = b"\x00"
EVERY_INITIAL = {topic[:1] for topic in TOPICS}


def free_endpoint() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class ZeromqLink:
    """Publishes every message to whoever subscribes, and paces a stream for each of our viewers."""

    name = "zeromq"

    def __init__(self, settings: ZmqSettings) -> None:
        self.alive_t = time.monotonic()
        self._lock = Lock()
        self._closing = Flag()
        self._holdings = Holdings()
        with ExitStack() as stack:
            self._socket = _bound_socket(settings, stack)
            self._release = stack.pop_all().close
        self._public = PublicStream(self._socket.send_multipart, self._holdings)
        self._private = PrivateStreams(self._socket.send_multipart, self._holdings)
        self._thread = Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    @property
    def has_news(self) -> bool:
        with self._lock:
            return self._private.has_news(time.monotonic())

    def begin(self, incident: str, fires: Sequence[Fire], pictures: Sequence[Picture]) -> None:
        with self._lock:
            added = self._holdings.begin(incident, [*fires, *pictures])
            self._public.add_missed(added)
            self._private.add_missed(added)

    def publish(self, message: Message) -> None:
        with self._lock:
            alarming = self._holdings.keep(message)
            self._public.publish(message)
            self._private.publish(message, time.monotonic(), alarming)

    def problems(self) -> list[Problem]:
        return []

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._release()

    def _run(self) -> None:
        while not self._closing.wait(TICK_S):
            with self._lock:
                self.alive_t = now = time.monotonic()
                self._answer_requests(now)
                self._private.send_due(now)
                self._public.send_due(now)

    def _answer_requests(self, now: float) -> None:
        for _ in range(REQUESTS_A_TICK):
            if not self._socket.poll(0):
                return
            request = self._socket.recv()
            if request[:1] in (SUBSCRIBE, UNSUBSCRIBE):
                self._answer(request[1:], request[:1] == SUBSCRIBE, now)

    def _answer(self, prefix: bytes, subscribes: bool, now: float) -> None:
        """The socket applies no subscription by itself, so "" can leave out private streams."""
        option = zmq.SUBSCRIBE if subscribes else zmq.UNSUBSCRIBE
        self._apply(option, [prefix] if prefix else EVERY_INITIAL)
        request = REQUEST.fullmatch(prefix)
        if request:
            self._apply(zmq.UNSUBSCRIBE, EVERY_INITIAL)
            self._private.hear(request, subscribes, now)
        elif subscribes:
            self._public.greet(prefix)

    def _apply(self, option: int, prefixes: Iterable[bytes]) -> None:
        """To the connection from which the last request came."""
        for prefix in prefixes:
            self._socket.setsockopt(option, prefix)


def _bound_socket(settings: ZmqSettings, stack: ExitStack) -> zmq.Socket[bytes]:
    """To subscribers an XPUB socket is a PUB; it also tells us what they ask for."""
    context = zmq.Context()
    stack.callback(context.destroy, LINGER_MS)
    publisher = context.socket(zmq.XPUB)
    if settings.secret_key_file and settings.allowed_clients:
        _encrypt(publisher, settings.secret_key_file, Path(settings.allowed_clients), stack)
    stack.callback(publisher.close, LINGER_MS)
    publisher.setsockopt(zmq.XPUB_MANUAL, 1)
    publisher.setsockopt(zmq.SNDHWM, BACKLOG)
    publisher.setsockopt(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
    publisher.setsockopt(zmq.IPV6, "[" in settings.bind)
    try:
        publisher.bind(settings.bind.replace("tcp://localhost:", "tcp://127.0.0.1:"))
    except zmq.ZMQError as error:
        raise InputError(f"zmq.bind: {settings.bind}: {zmq.strerror(error.errno or 0)}") from None
    return publisher


def _encrypt(publisher: zmq.Socket[bytes], key_file: str, clients: Path, stack: ExitStack) -> None:
    from zmq.auth.thread import ThreadAuthenticator  # it brings asyncio, which is slow to import

    publisher.curve_publickey, publisher.curve_secretkey = key_pair(key_file)
    publisher.curve_server = True
    if not clients.is_dir():
        raise InputError(f"zmq.allowed_clients: {clients}: not a folder")
    authenticator = ThreadAuthenticator(publisher.context)
    authenticator.configure_curve_callback("*", AllowedClients(clients))
    authenticator.start()
    stack.callback(authenticator.stop)
