"""Readiness and the watchdog, in systemd's notify protocol."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    """Never waits, and does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        address = f"\0{address[1:]}" if address.startswith("@") else address
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, address)
