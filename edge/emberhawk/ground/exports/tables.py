"""GeoJSON and CSV: the same fields, with one fire to a feature or a row."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from io import StringIO

from emberhawk.ground import words
from emberhawk.ground.board import Situation
from emberhawk.ground.places import Place
from emberhawk.ground.records import iso

# Where a spreadsheet could start a formula, also one that splits cells at semicolons or tabs.
FORMULA = re.compile(r'(^|[;\t\r\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


FIELDS = (
    *("name", "status", "zone", "lat", "lon", "alt_msl_m", "error_m", "ddm", "mgrs"),
    *("bearing_lat", "bearing_lon", "bearing_azimuth_deg", "bearing_error_deg"),
    *("peak_celsius", "peak_is_lower_bound", "score", "labels", "sensors"),
    *("first_seen", "last_seen", "times_from", "mark", "note", "marked_at"),
    *("vehicle", "number", "reported_by", "key"),
)


def row_of(place: Place, situation: Situation) -> dict[str, object]:
    row: dict[str, object] = dict.fromkeys(FIELDS) | {
        "name": place.name,
        "status": place.status,
        "peak_celsius": place.hottest.peak_celsius,
        "peak_is_lower_bound": place.hottest.peak_is_lower_bound,
        "score": place.score,
        "labels": " ".join(place.labels),
        "sensors": " ".join(place.sensors),
        "vehicle": place.key.vehicle,
        "number": place.key.id,
        "reported_by": words.reporters(place),
        "key": str(place.key),
    }
    if zone := situation.zone_of.get(place):
        row["zone"] = zone.name
    if place.position and (written := place.coordinates):
        row |= place.position.model_dump() | {"ddm": written.ddm, "mgrs": written.mgrs}
    if place.bearing:
        row |= {f"bearing_{name}": value for name, value in place.bearing}
    if (first := place.first) and (last := place.last):
        clock = "ground" if first.heard or last.heard else "aircraft"
        row |= {"first_seen": iso(first.time), "last_seen": iso(last.time), "times_from": clock}
    if mark := place.mark:
        row |= {"mark": mark.verdict, "note": mark.note, "marked_at": iso(mark.time)}
    return row


def geojson(situation: Situation) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": (at := place.position)
            and {"type": "Point", "coordinates": [at.lon, at.lat]},
            "properties": row_of(place, situation),
        }
        for place in situation.places
    ]
    collection = {"type": "FeatureCollection", "name": "fires", "features": features}
    return json.dumps(collection, ensure_ascii=False, indent=1).encode()


def spreadsheet(situation: Situation) -> bytes:
    rows = (row_of(place, situation) for place in situation.places)
    return safe_csv([FIELDS, *([row[name] for name in FIELDS] for row in rows)])


def safe_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """The byte order mark is how Excel knows UTF-8."""
    text = StringIO()
    csv.writer(text).writerows(
        [FORMULA.sub(r"\1'", words.printable(c)) if isinstance(c, str) else c for c in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig")
