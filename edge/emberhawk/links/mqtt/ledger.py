"""What the broker has acknowledged, written down on the broker itself.

A broker that loses messages loses the later ledger with them, so it is then sent them again.
Nothing has to be written on the aircraft, whose disk may be full.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from emberhawk.links.holdings import Lasting, Slot, slot_of
from emberhawk.links.mqtt.topics import ROOT, number_of
from emberhawk.messages import Coverage, Picture

BLOCK = 16  # numbers under one checksum: the ledger stays small, and little is sent needlessly

BlockName = Annotated[str, Field(pattern=r"^(fire|(picture|coverage)/\w{1,64})/[0-9]{1,12}$")]
IncidentName = Annotated[str, Field(pattern=r"^\w{1,64}$")]


class Ledger(BaseModel):
    """For each incident that has retained messages, a checksum of each block of them."""

    format: Literal[1] = 1
    incidents: dict[IncidentName, dict[BlockName, int]] = {}

    @classmethod
    def read(cls, payload: bytes) -> "Ledger":
        """One that cannot be read vouches for nothing, so everything is sent again."""
        try:
            return cls.model_validate_json(payload)
        except ValidationError:
            return cls()


class Receipts:
    """The messages of one incident that the broker is known to hold whole."""

    def __init__(self, blocks: dict[str, int]) -> None:
        """`blocks` is what the broker's ledger says of the incident."""
        self._inherited = dict(blocks)
        self._marks: dict[str, dict[Slot, int]] = {}

    def lacking(self, messages: Iterable[Lasting]) -> list[Lasting]:
        """Those in blocks that the ledger does not vouch for. The others count as acknowledged."""
        blocks: dict[str, list[Lasting]] = {}
        for message in messages:
            blocks.setdefault(block_of(message), []).append(message)
        lacking = []
        for name, members in blocks.items():
            marks = {slot_of(message): _mark(message) for message in members}
            if _checksum(marks) == self._inherited.get(name):
                self._marks[name] = marks | self._marks.get(name, {})
            else:
                lacking += members
        return lacking

    def sent(self, message: Lasting) -> bool:
        """The broker may now hold another in its slot. Gives whether this opens a block."""
        name = block_of(message)
        opens = name not in self._marks and name not in self._inherited
        self._marks.setdefault(name, {}).pop(slot_of(message), None)
        return opens

    def acknowledged(self, message: Lasting) -> None:
        self._marks.setdefault(block_of(message), {})[slot_of(message)] = _mark(message)

    def blocks(self) -> dict[str, int]:
        return self._inherited | {name: _checksum(marks) for name, marks in self._marks.items()}


def block_of(message: Lasting) -> str:
    index = number_of(message) // BLOCK
    if isinstance(message, Coverage):
        return f"coverage/{message.boot}/{index}"
    if isinstance(message, Picture):
        return f"picture/{message.camera}/{index}"
    return f"fire/{index}"


def topics_in(vehicle: str, incident: str, block: str) -> Iterator[str]:
    """Every topic on which a message of this block may be retained."""
    kind, *owner, index = block.split("/")  # the owner is a picture's camera, or a leg's boot
    for number in range(int(index) * BLOCK, (int(index) + 1) * BLOCK):
        end = [str(number), *owner] if kind == "picture" else [*owner, str(number)]
        yield "/".join([ROOT, vehicle, kind, incident, *end])


def _mark(message: Lasting) -> int:
    revision = getattr(message, "revision", 0)
    return zlib.crc32(f"{slot_of(message)} {message.boot} {message.seq} {revision}".encode())


def _checksum(marks: dict[Slot, int]) -> int:
    return sum(marks.values()) % 2**32
