"""The map under the fires: an MBTiles file, or a tile server."""

import html
import logging
import math
import re
import sqlite3
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from emberhawk.errors import InputError
from emberhawk.storage.database import read_only

SERVER = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/\S*")
MEDIA = {b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg", b"RIF": "image/webp"}
DEEPEST = 24
DEEPEST_ONLINE = 19
TILE_PX = 256
MAX_LEVELS_JOINED = 3  # a tile is made from at most 64 finer ones
MAX_LAT = 85.0511

log = logging.getLogger(__name__)


class Tile(NamedTuple):
    """An encoded picture, and its media type."""

    picture: bytes
    media: str


@dataclass(frozen=True)
class Tiles:
    """A base map. `zooms` are those that a file has, or the two ends of a server's."""

    url: str
    credit: str
    zooms: tuple[int, ...]
    origin: str = ""
    file: Path | None = None
    bounds: tuple[float, ...] | None = None
    rows_from_north: bool = False  # MBTiles counts from the south, but some files do not

    def view(self) -> dict[str, Any]:
        deepest = self.zooms[-1]
        return {"url": self.url, "credit": self.credit, "deepest": deepest, "bounds": self.bounds}

    def read(self, zoom: int, x: int, y: int) -> Tile | None:
        """The best there is: the tile itself, or a coarser one enlarged with finer ones on it."""
        if self.file is None or zoom > DEEPEST or max(x, y) >= 2**zoom:
            return None
        with read_only(self.file) as db:
            exact = self._stored(db, zoom, x, y)
            if exact:
                return Tile(exact, MEDIA[exact[:3]])
            made = self._enlarged(db, zoom, x, y) or Image.new("RGBA", (TILE_PX, TILE_PX))
            self._paste_finer(db, made, zoom, x, y)
        if made.getbbox() is None:
            return None
        buffer = BytesIO()
        made.save(buffer, "PNG", compress_level=1)
        return Tile(buffer.getvalue(), "image/png")

    def _stored(self, db: sqlite3.Connection, zoom: int, x: int, y: int) -> bytes | None:
        query = "SELECT tile_data FROM tiles WHERE zoom_level=? AND tile_column=? AND tile_row=?"
        row = db.execute(query, (zoom, x, y if self.rows_from_north else _flipped(zoom, y)))
        (picture,) = row.fetchone() or [b""]
        return bytes(picture) if picture[:3] in MEDIA else None

    def _enlarged(self, db: sqlite3.Connection, zoom: int, x: int, y: int) -> Image.Image | None:
        for coarser in (each for each in reversed(self.zooms) if each < zoom):
            parts = 2 ** (zoom - coarser)
            stored = self._stored(db, coarser, x // parts, y // parts)
            if stored:
                whole = _decoded(stored)
                side = whole.width / parts
                left = x % parts * side
                top = y % parts * side
                part = (left, top, left + side, top + side)
                return whole.resize((TILE_PX, TILE_PX), Image.Resampling.BILINEAR, part)
        return None

    def _paste_finer(
        self, db: sqlite3.Connection, made: Image.Image, zoom: int, x: int, y: int
    ) -> None:
        finer = next((each for each in self.zooms if each > zoom), math.inf)
        if finer - zoom > MAX_LEVELS_JOINED:
            return
        parts = int(2 ** (finer - zoom))
        side = TILE_PX // parts
        for column in range(parts):
            for row in range(parts):
                stored = self._stored(db, int(finer), x * parts + column, y * parts + row)
                if stored:
                    small = _decoded(stored).resize((side, side))
                    made.alpha_composite(small, (column * side, row * side))


def open_tiles(source: str, credit: str | None) -> Tiles:
    if "://" not in source and "{z}" not in source:
        return _open_file(Path(source), credit)
    server = SERVER.fullmatch(source)
    if not server or sorted(re.findall(r"{(.*?)}", source)) != ["x", "y", "z"]:
        # The address is not repeated, since it may hold a password or a key.
        raise InputError("--tiles: expected https://HOST/{z}/{x}/{y}.png")
    return Tiles(source, credit or server[1], (0, DEEPEST_ONLINE), origin=server[1])


def _open_file(path: Path, credit: str | None) -> Tiles:
    with read_only(path) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'tiles'").fetchone():
            raise ValueError("not an MBTiles file")
        sample = db.execute("SELECT tile_data FROM tiles LIMIT 1").fetchone()
        if not sample or sample[0][:3] not in MEDIA:
            raise ValueError("expected PNG, JPEG or WebP tiles; vector tiles cannot be shown")
        levels = db.execute("SELECT DISTINCT zoom_level FROM tiles ORDER BY 1")
        zooms = tuple(int(zoom) for (zoom,) in levels)
        metadata = {name: str(v) for name, v in db.execute("SELECT name, value FROM metadata")}
        edges = tuple(map(float, re.findall(r"-?\d+\.?\d*", metadata.get("bounds", ""))))
        bounds = edges if len(edges) == 4 else None
        says_north = metadata.get("scheme", "").strip().lower() == "xyz"
        from_north = says_north and _rows_from_north(db, zooms[-1], bounds)
    if from_north and bounds is None:
        log.warning("%s: it says scheme=xyz, so its rows are counted from the north", path)
    own_credit = html.unescape(re.sub(r"<[^<>]*>", "", metadata.get("attribution", "")))
    return Tiles("tiles/{z}/{x}/{y}", credit or own_credit, zooms, "", path, bounds, from_north)


def _rows_from_north(db: sqlite3.Connection, zoom: int, bounds: tuple[float, ...] | None) -> bool:
    """Some files that say so do not, which their bounds show."""
    if bounds is None:
        return True
    query = "SELECT (min(tile_row) + max(tile_row)) / 2.0 FROM tiles WHERE zoom_level = ?"
    (stored,) = db.execute(query, [zoom]).fetchone()
    middle = (_row_of(bounds[1], zoom) + _row_of(bounds[3], zoom)) / 2 - 0.5
    return bool(abs(stored - middle) <= abs(2**zoom - 1 - stored - middle) + 1e-6)


def _row_of(lat: float, zoom: int) -> float:
    """From the north."""
    northing = math.asinh(math.tan(math.radians(min(max(lat, -MAX_LAT), MAX_LAT))))
    return (1 - northing / math.pi) / 2 * 2.0**zoom


def _flipped(zoom: int, y: int) -> int:
    return (1 << zoom) - 1 - y


def _decoded(picture: bytes) -> Image.Image:
    return Image.open(BytesIO(picture), formats=["PNG", "JPEG", "WEBP"]).convert("RGBA")
