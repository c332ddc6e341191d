"""Messages over ZeroMQ: the topic, the JSON, and for pictures the JPEG."""

import math
import time
from collections import deque
from collections.abc import Iterable

import zmq

from emberhawk.errors import InputError
from emberhawk.messages import Fire, Message, Picture, WithJpeg

LINGER_MS = 500
BACKLOG = 10_000  # messages held for each subscriber; it must take all fires at once
TICK_S, FIRES_A_TICK, PICTURES_A_TICK, REPEAT_EVERY_S = 0.1, 4, 4, 30.0
MAX_SUBSCRIPTION_BYTES = 1024


class Publisher:
    def __init__(self, bind: str) -> None:
        self._fire_queue: deque[int] = deque()
        self._picture_queue: deque[tuple[int, str]] = deque()
        self._tick_t = self._repeated_t = -math.inf
        self.begin([], [])
        self._context = zmq.Context()
        # To subscribers an XPUB socket is a PUB; it also tells us when one joins.
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._socket.setsockopt(zmq.SNDHWM, BACKLOG)
        self._socket.setsockopt(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
        self._socket.setsockopt(zmq.IPV6, "[" in bind)
        try:
            self._socket.bind(bind.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"zmq.bind: {bind}: {zmq.strerror(error.errno or 0)}") from None

    def begin(self, fires: Iterable[Fire], pictures: Iterable[Picture]) -> None:
        """Start or resume an incident."""
        self._fires = {fire.id: fire for fire in fires}
        self._pictures = {(picture.id, picture.camera): picture for picture in pictures}
        self._fire_queue.clear()
        self._picture_queue.clear()

    def publish(self, message: Message) -> None:
        if isinstance(message, Fire):
            self._fires[message.id] = message
        elif isinstance(message, Picture):
            self._pictures[message.id, message.camera] = message
        self._send(message)

    def catch_up(self, now: float) -> None:
        """Call often. A new subscriber gets every fire at once, and then the pictures.

        The fires also repeat slowly, for a subscriber that stalled and lost some.
        """
        if now - self._tick_t < TICK_S:
            return
        self._tick_t, topics = now, self._new_subscriptions()
        if any(b"fire".startswith(topic) for topic in topics):
            self._repeated_t = now
            for fire in self._fires.values():
                self._send(fire)
        if any(b"picture".startswith(topic) for topic in topics):
            self._picture_queue = deque(reversed(self._pictures))
        if not self._fire_queue and now - self._repeated_t >= REPEAT_EVERY_S:
            self._repeated_t, self._fire_queue = now, deque(self._fires)
        for _ in range(min(FIRES_A_TICK, len(self._fire_queue))):
            self._send(self._fires[self._fire_queue.popleft()])
        for _ in range(min(PICTURES_A_TICK, len(self._picture_queue))):
            self._send(self._pictures[self._picture_queue.popleft()])

    def _new_subscriptions(self) -> list[bytes]:
        requests = []
        while self._socket.poll(0):
            requests.append(self._socket.recv())
        return [request[1:] for request in requests if request[:1] == b"\x01"]

    def _send(self, message: Message) -> None:
        jpeg = [message.jpeg] if isinstance(message, WithJpeg) else []
        self._socket.send_multipart(
            [message.type.encode(), message.model_dump_json().encode(), *jpeg]
        )

    def close(self) -> None:
        self._context.destroy(LINGER_MS)


class Subscriber:
    def __init__(self, endpoints: list[str]) -> None:
        self._context = zmq.Context()
        self._poller = zmq.Poller()
        self._endpoints: dict[zmq.Socket[bytes], str] = {}
        for endpoint in endpoints:
            socket = self._context.socket(zmq.SUB)
            socket.setsockopt(zmq.IPV6, "[" in endpoint)
            # Notice a link that died without a goodbye, and connect again.
            socket.setsockopt(zmq.HEARTBEAT_IVL, 2000)
            socket.setsockopt(zmq.HEARTBEAT_TIMEOUT, 10_000)
            socket.subscribe(b"")
            try:
                socket.connect(endpoint)
            except zmq.ZMQError:
                self.close()
                raise InputError(f"{endpoint}: expected an endpoint like tcp://HOST:5555") from None
            self._poller.register(socket, zmq.POLLIN)
            self._endpoints[socket] = endpoint

    def receive(self, timeout_s: float) -> list[tuple[str, bytes]]:
        """The endpoint and JSON of the messages that are waiting, or of the first to come."""
        if not self._endpoints:
            time.sleep(timeout_s)
        ready = self._poller.poll(round(timeout_s * 1000))
        received = [(self._endpoints[socket], socket.recv_multipart()) for socket, _ in ready]
        return [(endpoint, parts[1]) for endpoint, parts in received if len(parts) > 1]

    def close(self) -> None:
        self._context.destroy(0)
