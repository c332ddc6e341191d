"""The situation as files for other tools."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from emberhawk.ground.board import Situation
from emberhawk.ground.exports import documents, negatives, tables


def _fires_summary(situation: Situation) -> str:
    still_open = [place for place in situation.places if place.open]
    unplaced = sum(not place.position for place in still_open)
    return f"open fires: {len(still_open)}, of which without a position: {unplaced}"


@dataclass(frozen=True)
class Format:
    write: Callable[[Situation], bytes]
    media: str
    stem: str = "fires"
    summarise: Callable[[Situation], str] = _fires_summary

    def render(self, situation: Situation) -> bytes:
        kept = [place for place in situation.places if not place.withdrawn]
        return self.write(replace(situation, places=kept))


FORMATS = {
    ".geojson": Format(tables.geojson, "application/geo+json"),
    ".kmz": Format(documents.kmz, "application/vnd.google-earth.kmz"),
    ".gpx": Format(documents.gpx, "application/gpx+xml"),
    ".csv": Format(tables.spreadsheet, "text/csv"),
    ".html": Format(documents.html, "text/html"),
    ".zip": Format(negatives.archive, "application/zip", "negatives", negatives.summary),
}
