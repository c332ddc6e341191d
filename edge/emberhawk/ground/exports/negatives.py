"""The pictures that the operator marked false, as the aircraft took them, for training."""

from hashlib import sha256
from io import BytesIO
from zipfile import ZipFile

from emberhawk.frames import CAMERAS
from emberhawk.ground.board import Situation
from emberhawk.ground.exports.tables import safe_csv


def summary(situation: Situation) -> str:
    pictures = {s.message.jpeg for p in situation.places if p.status == "false" for s in p.shots}
    return f"pictures marked false: {len(pictures)}"


def archive(situation: Situation) -> bytes:
    """Only those that the page showed, of places that nothing has brought back into doubt."""
    index: list[tuple[object, ...]] = [("file", "key", "labels", "note")]
    buffer = BytesIO()
    with ZipFile(buffer, "w") as files:
        for place in situation.places:
            if place.status != "false" or place.mark is None:
                continue
            for picture in (shot.message for shot in place.shots):
                folder = picture.camera if picture.camera in CAMERAS else "other"
                name = f"{folder}/{sha256(picture.jpeg).hexdigest()[:16]}.jpg"
                if name not in files.NameToInfo:
                    files.writestr(name, picture.jpeg)
                index.append((name, str(place.key), " ".join(place.labels), place.mark.note))
        files.writestr("index.csv", safe_csv(index))
    return buffer.getvalue()
