"""The map under the fires: an MBTiles file, or a tile server."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emberhawk.errors import InputError
from emberhawk.ground.archives import read_only

SERVER = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/\S*")
MEDIA = {b"\x89PN": "image/png", b"\xff\xd8\xff": "image/jpeg", b"RIF": "image/webp"}
DEEPEST, DEEPEST_ONLINE = 24, 19


@dataclass(frozen=True)
class Tiles:
    url: str
    credit: str
    zooms: tuple[int, int]
    origin: str = ""
    file: Path | None = None
    bounds: tuple[float, ...] | None = None

    def view(self) -> dict[str, Any]:
        return {"url": self.url, "credit": self.credit, "zooms": self.zooms, "bounds": self.bounds}

    def read(self, zoom: int, x: int, y: int) -> tuple[bytes, str] | None:
        """The picture and its media type. MBTiles counts its rows from the south."""
        if self.file is None or zoom > DEEPEST or max(x, y) >= 2**zoom:
            return None
        with read_only(self.file) as db:
            row = db.execute(
                "SELECT tile_data FROM tiles WHERE zoom_level=? AND tile_column=? AND tile_row=?",
                (zoom, x, 2**zoom - 1 - y),
            ).fetchone()
        return (row[0], MEDIA[row[0][:3]]) if row and row[0][:3] in MEDIA else None


def open_tiles(source: str, credit: str | None) -> Tiles:
    if "://" not in source:
        return _open_file(Path(source), credit)
    server = SERVER.fullmatch(source)
    if not server or sorted(re.findall(r"{(.*?)}", source)) != ["x", "y", "z"]:
        raise InputError(f"--tiles {source}: expected https://HOST/{{z}}/{{x}}/{{y}}.png")
    return Tiles(source, credit or server[1], (0, DEEPEST_ONLINE), origin=server[1])


def _open_file(path: Path, credit: str | None) -> Tiles:
    with read_only(path) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'tiles'").fetchone():
            raise ValueError("not an MBTiles file")
        sample = db.execute("SELECT tile_data FROM tiles LIMIT 1").fetchone()
        if not sample or sample[0][:3] not in MEDIA:
            raise ValueError("expected PNG, JPEG or WebP tiles; vector tiles cannot be shown")
        least, most = (
            db.execute(f"SELECT {end}(zoom_level) FROM tiles").fetchone()[0]
            for end in ("min", "max")
        )
        metadata = {name: str(v) for name, v in db.execute("SELECT name, value FROM metadata")}
    own_credit = html.unescape(re.sub(r"<[^<>]*>", "", metadata.get("attribution", "")))
    edges = tuple(map(float, re.findall(r"-?\d+\.?\d*", metadata.get("bounds", ""))))
    bounds = edges if len(edges) == 4 else None
    return Tiles("tiles/{z}/{x}/{y}", credit or own_credit, (least, most), file=path, bounds=bounds)
