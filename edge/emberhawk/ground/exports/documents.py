"""KMZ, GPX and the HTML report, from templates that escape every value."""

import time
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageDraw

from emberhawk.ground import geometry, words
from emberhawk.ground.board import Situation
from emberhawk.ground.exports.chart import close_up, overview
from emberhawk.ground.places import STATUSES
from emberhawk.ground.records import iso

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"words": words, "geometry": geometry, "iso": iso, "STATUSES": STATUSES}


def gpx(situation: Situation) -> bytes:
    return _render("fires.gpx", situation)


def html(situation: Situation) -> bytes:
    rows = {place: row for row, place in enumerate(situation.places, 1)}
    return _render(
        "report.html", situation, rows=rows, chart=overview(situation), close_up=close_up
    )


def kmz(situation: Situation) -> bytes:
    shots = (shot for place in situation.places for shot in place.shots)
    names = {shot: f"files/{number}.jpg" for number, shot in enumerate(shots, 1)}
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr("doc.kml", _render("fires.kml", situation, names=names), ZIP_DEFLATED)
        archive.writestr("files/open.png", _icon(sides=3, colour="#d62400"))
        archive.writestr("files/closed.png", _icon(sides=4, colour="#808080"))
        for shot, name in names.items():
            archive.writestr(name, shot.message.jpeg)
    return buffer.getvalue()


def _icon(sides: int, colour: str) -> bytes:
    """Google Earth's own icons need the internet."""
    icon, buffer = Image.new("RGBA", (64, 64)), BytesIO()
    ImageDraw.Draw(icon).regular_polygon((32, 32, 30), sides, 0, colour, "white", width=4)
    icon.save(buffer, "PNG")
    return buffer.getvalue()


def _render(template: str, situation: Situation, **more: object) -> bytes:
    text = TEMPLATES.get_template(template).render(situation=situation, now=time.time(), **more)
    return words.printable(text).encode()
