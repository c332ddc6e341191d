"""MAVLink 2 framing and signing, and the short list of what may be sent."""

import hashlib
import re
from enum import Enum, auto
from pathlib import Path
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.errors import InputError

SENDABLE = {"HEARTBEAT", "STATUSTEXT", "TUNNEL", "CAMERA_IMAGE_CAPTURED", "PARAM_REQUEST_READ"}
SENDABLE_COMMANDS = {dialect.MAV_CMD_GET_MESSAGE_INTERVAL, dialect.MAV_CMD_SET_MESSAGE_INTERVAL}
SIGNING_EPOCH = 1_420_070_400
SIGNING_TICKS_PER_S = 100_000


class Refusal(Enum):
    """Why a sound packet was ignored."""

    UNSIGNED = auto()
    WRONG_SIGNATURE = auto()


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
    if re.fullmatch(r"[0-9a-fA-F]{64}", text):
        return bytes.fromhex(text)
    return hashlib.sha256(text.encode()).digest()


class Codec:
    """Packs and parses the packets of one MAVLink endpoint.

    With a key, it signs all that it sends and ignores all that is not signed.

    `refused` says, by message id, why the latest of each kind was ignored, if it was.
    """

    def __init__(
        self, key: bytes | None = None, component: int = dialect.MAV_COMP_ID_ONBOARD_COMPUTER
    ) -> None:
        self.refused: dict[int, Refusal] = {}
        self._link = dialect.MAVLink(None, 0, component)
        self._link.robust_parsing = True
        self._link.signing.secret_key = key
        self._link.signing.sign_outgoing = key is not None
        self._link.signing.allow_unsigned_callback = self._refuse
        self._wrong_signatures = 0

    def parse(self, data: bytes) -> list[Any]:
        unsound = dialect.MAVLink_bad_data | dialect.MAVLink_unknown
        heard = [
            each for each in self._link.parse_buffer(data) or () if not isinstance(each, unsound)
        ]
        for message in heard:
            self.refused.pop(message.get_msgId(), None)
        return heard

    def set_time(self, utc: float) -> None:
        """The board's own clock is never used: signatures follow the autopilot's, and GPS time."""
        ticks = int((utc - SIGNING_EPOCH) * SIGNING_TICKS_PER_S)
        self._link.signing.timestamp = max(self._link.signing.timestamp, ticks)

    def pack(self, message: Any, system_id: int) -> bytes:
        kind = message.get_type()
        asks_for_telemetry = kind == "COMMAND_LONG" and message.command in SENDABLE_COMMANDS
        if kind not in SENDABLE and not asks_for_telemetry:
            raise PermissionError(f"Emberhawk only observes, and never sends {message}")
        self._link.srcSystem = system_id
        packet = bytes(message.pack(self._link))
        self._link.seq = (self._link.seq + 1) % 256
        return packet

    def _refuse(self, link: Any, message_id: int) -> bool:
        """pymavlink asks this whether to accept a packet that has no good signature."""
        signed = link.signing.badsig_count > self._wrong_signatures
        self._wrong_signatures = link.signing.badsig_count
        self.refused[message_id] = Refusal.WRONG_SIGNATURE if signed else Refusal.UNSIGNED
        return False
