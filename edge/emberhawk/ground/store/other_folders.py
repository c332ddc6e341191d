"""Keeps an incident's marks together when it is worked on both with `--dir` and without."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_state_path
from pydantic import BaseModel

from emberhawk.errors import InputError
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.store.database import FILE_NAME, read_marks
from emberhawk.storage.database import naming, read_only

MAX_FOLDERS = 100

log = logging.getLogger(__name__)


class FolderList(BaseModel):
    """The folders that this user's ground station has worked in, the latest first."""

    format: Literal[1] = 1
    folders: list[Path] = []


class MarksElsewhere:
    """The marks in other folders, by incident. A folder may be gone, or unplugged."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self.problems: list[str] = []
        self._by_incident: dict[str, list[Mark]] = defaultdict(list)
        for folder in folders:
            try:
                self._add(marks_in(folder))
            except InputError as error:
                self.problems.append(f"Marks in another folder were not read: {error}")
                log.warning("%s", self.problems[-1])

    def take(self, incident: str) -> list[Mark]:
        """Each incident's are given once."""
        return self._by_incident.pop(incident, [])

    def _add(self, marks: list[Mark]) -> None:
        """A known heat source comes with whatever took it back."""
        by_id = {mark.id: mark for mark in marks}
        for mark in marks:
            concerned = [mark, *(by_id[source] for source in mark.revokes if source in by_id)]
            for incident in {seen.key.incident for each in concerned for seen in each.about}:
                self._by_incident[incident].append(mark)


def marks_in(folder: Path) -> list[Mark]:
    path = folder / FILE_NAME
    with naming(path):
        if not path.is_file() or not path.stat().st_size:
            return []
    with read_only(path) as db:
        return read_marks(db)


def marks_elsewhere(folder: Path, usual: Path, is_separate: bool) -> MarksElsewhere:
    """For work in `folder`. Two folders that are both given with `--dir` stay separate."""
    others = [usual] if is_separate else [usual, *_listed()]
    own = folder.resolve()
    return MarksElsewhere(path for path in dict.fromkeys(map(Path.resolve, others)) if path != own)


def remember(folder: Path) -> None:
    """A list that cannot be written must not stop the station."""
    path = _list_path()
    try:
        with naming(path), FileLock(path.with_suffix(".lock")):
            folders = list(dict.fromkeys([folder.resolve(), *_listed()]))[:MAX_FOLDERS]
            draft = path.with_suffix(".draft")
            draft.write_text(FolderList(folders=folders).model_dump_json(), "utf-8")
            draft.replace(path)
    except InputError as error:
        log.warning("%s; this folder's marks will show only with --dir", error)


def _listed() -> list[Path]:
    path = _list_path()
    try:
        with naming(path):
            return (
                FolderList.model_validate_json(path.read_bytes()).folders if path.exists() else []
            )
    except InputError as error:
        log.warning("%s; marks that were given with --dir may be missing", error)
        return []


def _list_path() -> Path:
    return user_state_path("emberhawk", appauthor=False) / "ground-folders.json"
