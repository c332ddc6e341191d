"""Messages over ZeroMQ: two parts, the topic and the JSON."""

from collections.abc import Iterable

import zmq

from emberhawk.errors import InputError
from emberhawk.messages import Fire, Message

LINGER_MS = 500
MAX_SUBSCRIPTION_BYTES = 1024


class Publisher:
    def __init__(self, bind: str) -> None:
        self._context = zmq.Context()
        # To subscribers an XPUB socket is a PUB; it also tells us when one joins.
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._socket.setsockopt(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
        self._socket.setsockopt(zmq.IPV6, "[" in bind)
        try:
            self._socket.bind(bind.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"zmq.bind: {bind}: {zmq.strerror(error.errno or 0)}") from None

    def send(self, message: Message) -> None:
        self._socket.send_multipart([message.type.encode(), message.model_dump_json().encode()])

    def greet(self, fires: Iterable[Fire]) -> None:
        """If anyone has subscribed to fires since the last call, repeat them all."""
        joined = False
        while self._socket.poll(0):
            request = self._socket.recv()
            joined |= request[:1] == b"\x01" and b"fire".startswith(request[1:])
        for fire in fires if joined else ():
            self.send(fire)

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
        ready = self._poller.poll(round(timeout_s * 1000))
        received = [(self._endpoints[socket], socket.recv_multipart()) for socket, _ in ready]
        return [(endpoint, parts[1]) for endpoint, parts in received if len(parts) > 1]

    def close(self) -> None:
        self._context.destroy(0)
