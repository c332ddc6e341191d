"""A flight's recording: one MCAP file of frames and MAVLink on one clock. See docs/recordings.md.

It has no chunks and needs no index, so all that reached the disk before a power cut can be read.
"""

import json
import logging
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.settings.cameras import Kind

FORMAT = 1
SUFFIX = ".mcap"
METADATA = "emberhawk"
MAX_RECORD_BYTES = 1 << 28
LAST_WRITES_BYTES = 100_000  # a power cut may spoil this much of the end, and lose nothing of note
JPEG_QUALITY = 90
NS = 1_000_000_000
TELEMETRY = "mavlink"  # every other topic is a camera's name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """A picture's file or one MAVLink packet, which arrived `t` seconds into the recording."""

    t: float
    index: int
    content: bytes


def encode_frame(kind: Kind, pixels: Array) -> bytes:
    if kind == "rgb":
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    fits_png = pixels.dtype in (np.uint8, np.uint16)
    return cv2.imencode(".png" if fits_png else ".tiff", pixels)[1].tobytes()


def decode_frame(content: bytes) -> Array | None:
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED) if content else None


class RecordingWriter:
    """Writes one new recording, and never overwrites a file. Every failure is an OSError."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path = path
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(library="emberhawk")
        about = {"format": str(FORMAT), "settings": json.dumps(settings)}
        self._writer.add_metadata(METADATA, about)
        self._channels: dict[str, int] = {}

    @property
    def size(self) -> int:
        return self._file.tell()

    def add(self, topic: str, item: Item) -> None:
        if topic not in self._channels:
            encoding = "mavlink" if topic == TELEMETRY else "image"
            self._channels[topic] = self._writer.register_channel(topic, encoding, schema_id=0)
        time_ns = max(round(item.t * NS), 0)
        self._writer.add_message(self._channels[topic], time_ns, item.content, time_ns, item.index)

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self.sync()


class Recording:
    """A recording to read, whole or cut short. `settings` are those that it was flown with."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._damage_told = False
        about = self._about()
        try:
            newer = int(about["format"]) > FORMAT
            self.settings: dict[str, Any] = {} if newer else dict(json.loads(about["settings"]))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}: its description is damaged") from None
        if newer:
            raise InputError(f"{path}: recording format {about['format']} needs a newer Emberhawk")

    def topics(self) -> list[str]:
        """Those that hold anything, in the order in which they began."""
        channels = (record for record in self._records() if isinstance(record, Channel))
        return list(dict.fromkeys(channel.topic for channel in channels))

    def items(self, topic: str) -> Iterator[Item]:
        channel_id = None
        for record in self._records():
            if isinstance(record, Channel) and record.topic == topic:
                channel_id = record.id
            elif isinstance(record, Message) and record.channel_id == channel_id:
                yield Item(record.log_time / NS, record.sequence, record.data)

    def _about(self) -> dict[str, str]:
        for record in self._records():
            if isinstance(record, Metadata) and record.name == METADATA:
                return record.metadata
            if isinstance(record, Message):
                break
        raise InputError(
            f"{self.path}: not a recording made by run; a video goes after --rgb or --thermal"
        )

    def _records(self) -> Iterator[object]:
        last: Message | None = None
        read_bytes = 0
        try:
            with self.path.open("rb") as file:
                for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
                    if isinstance(record, Message):
                        last = record
                        read_bytes = file.tell()
                    yield record
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except (McapError, struct.error, ValueError):
            if last:
                self._tell_of_damage(last.log_time / NS, self.path.stat().st_size - read_bytes)

    def _tell_of_damage(self, t: float, unread_bytes: int) -> None:
        """Most recordings end where the power went. Only one with more behind that is damaged."""
        if unread_bytes > LAST_WRITES_BYTES and not self._damage_told:
            self._damage_told = True
            lost = f"its last {unread_bytes / 1e6:.1f} MB are not examined"
            log.warning("%s: damaged at %.1f s, so %s", self.path, t, lost)
