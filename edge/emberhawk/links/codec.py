"""MAVLink 2 framing and signing, and the short list of what may be sent."""

import hashlib
import re
from pathlib import Path
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.errors import InputError

SENDABLE = {"HEARTBEAT", "STATUSTEXT", "TUNNEL", "CAMERA_IMAGE_CAPTURED", "COMMAND_LONG"}
SIGNING_EPOCH, SIGNING_TICKS_PER_S = 1_420_070_400, 100_000


def read_signing_key(path: str | Path | None) -> bytes | None:
    """64 hexadecimal digits, or a passphrase, which is hashed as ground stations do it."""
    if path is None:
        return None
    try:
        text = Path(path).read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None
    if not text:
        raise InputError(f"{path}: the signing key is empty")
    return (
        bytes.fromhex(text)
        if re.fullmatch(r"[0-9a-fA-F]{64}", text)
        else hashlib.sha256(text.encode()).digest()
    )


class Codec:
    """With a key, it signs all that it sends and ignores all that is not signed."""

    def __init__(self, key: bytes | None = None) -> None:
        self._link = dialect.MAVLink(None, 0, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._link.robust_parsing = True
        self._link.signing.secret_key, self._link.signing.sign_outgoing = key, key is not None

    def parse(self, data: bytes) -> list[Any]:
        heard = self._link.parse_buffer(data) or ()
        return [
            m
            for m in heard
            if not isinstance(m, dialect.MAVLink_bad_data | dialect.MAVLink_unknown)
        ]

    def set_time(self, utc: float) -> None:
        """The board's own clock is never used: signatures follow the autopilot's, and GPS time."""
        ticks = int((utc - SIGNING_EPOCH) * SIGNING_TICKS_PER_S)
        self._link.signing.timestamp = max(self._link.signing.timestamp, ticks)

    def pack(self, message: Any, system_id: int) -> bytes:
        kind = message.get_type()
        command = (
            message.command if kind == "COMMAND_LONG" else dialect.MAV_CMD_SET_MESSAGE_INTERVAL
        )
        if kind not in SENDABLE or command != dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            raise PermissionError(f"Emberhawk only observes, and never sends {message}")
        self._link.srcSystem = system_id
        packet = bytes(message.pack(self._link))
        self._link.seq = (self._link.seq + 1) % 256
        return packet
