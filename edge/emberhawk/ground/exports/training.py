"""The pictures that the crew has judged, as the aircraft took them, for training."""

from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from zipfile import ZipFile

from emberhawk.ground.exports.contents import Contents
from emberhawk.ground.exports.tables import safe_csv
from emberhawk.ground.job.marks import Verdict
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import is_radio_name
from emberhawk.ground.job.status import PlaceStatus
from emberhawk.settings.cameras import KINDS

CLASSES = ("fire", "smoke", "hotspot")
NAME_LETTERS = 16


def summary(contents: Contents) -> str:
    found = {(folder, picture.message.jpeg) for folder, _, picture in _judged(contents)}
    false = sum(folder == Verdict.FALSE.value for folder, _ in found)
    return f"pictures marked false: {false}, confirmed: {len(found) - false}"


def archive(contents: Contents) -> bytes:
    """Each picture is whole, with the aircraft's boxes beside it in YOLO's form."""
    index: list[tuple[object, ...]] = [("file", "key", "labels", "note")]
    files = {"classes.txt": "".join(f"{name}\n" for name in CLASSES).encode()}
    for folder, place, picture in _judged(contents):
        kind = picture.message.camera_kind if picture.message.camera_kind in KINDS else "other"
        suffix = ".tiff" if picture.tiff else ".jpg"
        pixels = picture.tiff or picture.message.jpeg
        stem = f"{kind}/{folder}/{sha256(pixels).hexdigest()[:NAME_LETTERS]}"
        files[stem + suffix] = pixels
        files[f"{stem}.txt"] = _boxes(picture).encode()
        index.append(
            (stem + suffix, str(place.key), " ".join(place.labels), "\n".join(place.notes))
        )
    buffer = BytesIO()
    with ZipFile(buffer, "w") as zipped:
        for name, data in (files | {"index.csv": safe_csv(index)}).items():
            zipped.writestr(name, data)
    return buffer.getvalue()


def _judged(contents: Contents) -> Iterator[tuple[str, Place, SizedPicture]]:
    """The radio's pictures are too small to learn from."""
    for place in contents.places:
        verdict = _lesson(place)
        if verdict:
            for picture in contents.pictures(place):
                if not is_radio_name(picture.message.vehicle):
                    yield verdict.value, place, picture


def _lesson(place: Place) -> Verdict | None:
    """A fire that was confirmed and then put out was still a fire. One in doubt teaches nothing."""
    if place.status is PlaceStatus.FALSE:
        return Verdict.FALSE
    verdicts = [mark.verdict for mark in place.marks if mark.verdict not in (None, Verdict.OUT)]
    put_out_after = place.status is PlaceStatus.OUT and verdicts[-1:] == [Verdict.CONFIRMED]
    return Verdict.CONFIRMED if place.status is PlaceStatus.CONFIRMED or put_out_after else None


def _boxes(picture: SizedPicture) -> str:
    """The class, the centre and the size, as shares of the picture, so at any of its scales."""
    lines = []
    for found in picture.message.objects:
        if found.label not in CLASSES:
            continue
        sides = (picture.width, picture.height) * 2
        shares = (
            min(max(pixels / side, 0), 1) for pixels, side in zip(found.box, sides, strict=True)
        )
        left, top, right, bottom = shares
        numbers = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        lines.append(f"{CLASSES.index(found.label)} {' '.join(f'{n:.6f}' for n in numbers)}\n")
    return "".join(lines)
