"""A fire's picture in TUNNEL payloads: a tiny WebP, in pieces of which any four will do."""

import struct
import zlib
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from emberhawk.links import tunnel
from emberhawk.links.mavlink import erasure
from emberhawk.links.mavlink.tunnel_extras import BODY_BYTES
from emberhawk.links.thumbnails import radio_thumbnail
from emberhawk.messages import Picture, Sighting, Stamp

HEAD = struct.Struct("<HHB")
CAPTION = struct.Struct("<BBB4BH")
PIECE_BYTES = BODY_BYTES - HEAD.size
# A fifth piece would often miss 20 s on a radio that loses one packet in five.
PIECES_NEEDED = 4
WHOLE_BYTES = PIECES_NEEDED * PIECE_BYTES
PIECE_NUMBERS = 256
MAX_SIDE = 255
JPEG_QUALITY = 90


@dataclass(frozen=True)
class Piece:
    """One packet's part of a picture.

    `checksum` is of the whole, and tells one picture of a fire from another.
    """

    fire: int
    checksum: int
    index: int
    data: bytes


def encode(picture: Picture) -> bytes | None:
    """The caption and the WebP, to be cut in pieces. None if the picture cannot be read."""
    thumbnail = radio_thumbnail(picture, WHOLE_BYTES - CAPTION.size)
    if thumbnail is None:
        return None
    webp, sighting = thumbnail
    caption = CAPTION.pack(
        tunnel.SENSORS.index(picture.camera_kind),
        tunnel.LABELS.index(sighting.label),
        round(sighting.score * 100),
        *(min(max(round(edge), 0), MAX_SIDE) for edge in sighting.box),
        len(webp),
    )
    return (caption + webp).ljust(WHOLE_BYTES, b"\0")


def pack_piece(fire: int, whole: bytes, index: int) -> bytes:
    parts = {n: whole[n * PIECE_BYTES : (n + 1) * PIECE_BYTES] for n in range(PIECES_NEEDED)}
    index %= PIECE_NUMBERS
    return HEAD.pack(fire, _checksum(whole), index) + erasure.piece(parts, index)


def unpack_piece(body: bytes) -> Piece | None:
    if len(body) != BODY_BYTES:
        return None
    fire, checksum, index = HEAD.unpack_from(body)
    return Piece(fire, checksum, index, body[HEAD.size :])


def decode(pieces: list[Piece], incident: str, stamp: Stamp) -> Picture | None:
    """From four different pieces of one picture. None if they do not make one."""
    known = {piece.index: piece.data for piece in pieces}
    whole = b"".join(erasure.piece(known, index) for index in range(PIECES_NEEDED))
    camera, label, score, left, top, right, bottom, size = CAPTION.unpack_from(whole)
    sound = camera < len(tunnel.SENSORS) and label < len(tunnel.LABELS)
    if not sound or _checksum(whole) != pieces[0].checksum:
        return None
    jpeg = _as_jpeg(whole[CAPTION.size :][:size])
    if jpeg is None:
        return None
    box = (left, top, right, bottom)
    return Picture(
        **stamp,
        incident=incident,
        id=pieces[0].fire,
        camera=tunnel.SENSORS[camera],
        objects=[Sighting(label=tunnel.LABELS[label], score=score / 100, box=box)],
        jpeg=jpeg,
    )


def _checksum(whole: bytes) -> int:
    return zlib.crc32(whole) & tunnel.MAX_U16


def _as_jpeg(webp: bytes) -> bytes | None:
    jpeg = BytesIO()
    try:
        image = Image.open(BytesIO(webp), formats=["WEBP"])
        if max(image.size) > MAX_SIDE:
            return None
        image.convert("RGB").save(jpeg, "JPEG", quality=JPEG_QUALITY)
    except (OSError, Image.DecompressionBombError):
        return None
    return jpeg.getvalue()
