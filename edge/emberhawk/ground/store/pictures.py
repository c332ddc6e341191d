"""Fires' pictures, read from the disk only when they are to be shown."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from emberhawk.ground.job.pictures import SizedPicture, best_of_each_camera
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import FireKey
from emberhawk.ground.store import tables
from emberhawk.messages import Picture
from emberhawk.storage.database import read_only
from emberhawk.storage.reader import JournalReader


class PictureArchive:
    """Reads fires' pictures from the journals and the ground's folder.

    Knows which files hold each incident's pictures. Any of them may have been unplugged.
    """

    def __init__(self, always: Iterable[Path] = ()) -> None:
        self._always = list(always)
        self._files: dict[str, dict[Path, None]] = defaultdict(dict)

    def add(self, incident: str, path: Path) -> None:
        self._files[incident][path.resolve()] = None

    def of_report(self, key: FireKey, unsaved: Iterable[SizedPicture] = ()) -> list[SizedPicture]:
        """The best from each camera."""
        files = [*self._files.get(key.incident, ()), *self._always]
        found = [picture for path in files if path.is_file() for picture in _read(path, key)]
        found += [picture for picture in unsaved if _is_of(picture, key)]
        return best_of_each_camera(found)

    def of_place(self, place: Place, unsaved: Iterable[SizedPicture] = ()) -> list[SizedPicture]:
        """The best from each camera of each aircraft, so that none is judged unseen."""
        waiting = list(unsaved)
        by_incident: dict[str, list[SizedPicture]] = defaultdict(list)
        for report in (place.lead, *(each for each in place.members if each is not place.lead)):
            by_incident[report.key.incident] += self.of_report(report.key, waiting)
        return [best for own in by_incident.values() for best in best_of_each_camera(own)]


def _is_of(picture: SizedPicture, key: FireKey) -> bool:
    return isinstance(picture.message, Picture) and key.is_same(FireKey.of(picture.message))


def _read(path: Path, key: FireKey) -> list[SizedPicture]:
    with read_only(path) as db:
        if tables.is_ground_database(db):
            return tables.read_pictures(db, key)
        pictures = map(SizedPicture.of, JournalReader(db).pictures_of(key.id))
        return [picture for picture in pictures if _is_of(picture, key)]
