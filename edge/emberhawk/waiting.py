"""Waiting that a jump of the wall clock cannot stretch."""

import select
import socket
import weakref
from contextlib import suppress
from threading import Event


class Flag(Event):
    """Python 3.10 times `Event.wait` by the wall clock, which GPS or NTP may set back by days.

    This one waits on a socket, and takes no lock, so a signal handler may set it.
    """

    def __init__(self) -> None:
        self._heard, self._said = socket.socketpair()
        for end in (self._heard, self._said):
            end.setblocking(False)
            weakref.finalize(self, end.close).atexit = False

    def set(self) -> None:
        with suppress(BlockingIOError):
            self._said.send(b"!")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._heard.recv(1 << 16)

    def is_set(self) -> bool:
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> bool:
        return bool(select.select([self._heard], [], [], timeout and max(timeout, 0))[0])
