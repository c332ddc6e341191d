"""Readiness and the watchdog, in systemd's notify protocol."""

import faulthandler
import os
import socket
from contextlib import suppress

SIGNS_OF_LIFE = {"READY=1", "WATCHDOG=1"}


def notify(*lines: str) -> None:
    """Never waits. Outside systemd it does nothing, unless `WATCHDOG_USEC` asks for a watchdog."""
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        address = f"\0{address[1:]}" if address.startswith("@") else address
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, address)
    elif SIGNS_OF_LIFE.intersection(lines):
        _feed_own_watchdog()


def _feed_own_watchdog() -> None:
    """Docker restarts only what has ended. This timer runs in C, so no hung thread can stop it."""
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    if microseconds.isdecimal() and int(microseconds):
        faulthandler.dump_traceback_later(int(microseconds) / 1e6, exit=True)
