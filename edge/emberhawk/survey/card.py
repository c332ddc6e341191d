"""The photographs under some paths, in the order in which they were taken."""

import logging
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from emberhawk.capture.pictures import SUFFIXES, in_counting_order
from emberhawk.capture.stills import is_named_thermal, peek_tags
from emberhawk.capture.tags import Tags
from emberhawk.errors import InputError

# What cameras and converters add to the name of one exposure's several files.
ROLE = re.compile(
    r"^(irx|max)_|([._-](t|r|w|z|v|thrm|thermal|rgb|celsius|temp_c|palette|jpe?g|tiff?))+$"
)
CONVERTED_SUFFIXES = (".tif", ".tiff")
ONE_EXPOSURE = timedelta(seconds=2)
ONE_PLACE_DEG = 1e-4
SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".ts", ".mcap")
UNREAD_SUFFIXES = (".dng", ".arw", ".cr2", ".cr3", ".nef", ".raw", ".irg", ".seq", ".csq", ".tmc")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photograph:
    """One picture to examine, with the tags that place it.

    A thermal JPEG may have its readings in a TIFF of the same name, its `converted`.
    """

    path: Path
    tags: Tags
    converted: Path | None = None


def find_photographs(paths: Iterable[Path]) -> list[Photograph]:
    """The photographs under these paths, oldest first.

    It warns of whatever else on the card could show a fire, since that will not be examined.
    """
    files = {file.resolve(): file for path in paths for file in _pictures_under(path)}
    in_order = in_counting_order(files.values())
    photographs = _paired([Photograph(file, peek_tags(file)) for file in in_order])
    return sorted(photographs, key=lambda photograph: photograph.tags.clock or datetime.max)


def _pictures_under(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = sorted(_walk(path))
    pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
    developed = {picture.with_suffix("") for picture in pictures}
    raws = [file for file in files if file.suffix.lower() in UNREAD_SUFFIXES]
    undeveloped = [raw for raw in raws if raw.with_suffix("") not in developed]
    warn_of(undeveloped, "not examined; export this format as JPEG, or as a TIFF of degrees")
    if not pictures:
        raise InputError(f"{path}: holds no pictures; for a video, use emberhawk scan")
    videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
    warn_of(videos, "not examined; for a video, use emberhawk scan")
    return pictures


def warn_of(files: list[Path], note: str) -> None:
    if files:
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        log.warning("%s%s: %s", files[0], others, note)


def _walk(root: Path) -> Iterator[Path]:
    """Every file under a folder, but hidden ones. Links to folders are followed, each once."""

    def warn(error: OSError) -> None:
        log.warning("%s: not examined: %s", error.filename, error.strerror)

    walked = set()
    for folder, children, names in os.walk(root, onerror=warn, followlinks=True):
        if Path(folder).resolve() in walked:
            children.clear()
            continue
        walked.add(Path(folder).resolve())
        children[:] = [each for each in children if each[0] != "." and each not in SYSTEM_FOLDERS]
        yield from (Path(folder, name) for name in names if name[0] != ".")


def _exposure(path: Path) -> str:
    return ROLE.sub("", path.stem.lower())


def _paired(photographs: list[Photograph]) -> list[Photograph]:
    """Each TIFF joins the thermal JPEG of its exposure, or else borrows the RGB one's tags."""
    originals: dict[str, list[Photograph]] = defaultdict(list)
    tiffs = []
    for photograph in photographs:
        if photograph.path.suffix.lower() in CONVERTED_SUFFIXES and not photograph.tags.in_colour:
            tiffs.append(photograph)
        else:
            originals[_exposure(photograph.path)].append(photograph)
    paired = {photograph.path: photograph for photograph in photographs}
    names = Counter(_exposure(tiff.path) for tiff in tiffs)
    for tiff in tiffs:
        name = _exposure(tiff.path)
        partner = _partner(tiff, originals[name], alone=names[name] == 1)
        if partner and _is_thermal(partner) and not paired[partner.path].converted:
            tags = partner.tags if partner.tags.place else tiff.tags
            paired[partner.path] = Photograph(partner.path, tags, tiff.path)
            del paired[tiff.path]
        elif partner and not tiff.tags.place:
            paired[tiff.path] = Photograph(tiff.path, partner.tags.without_lens())
    return list(paired.values())


def is_filed_as_thermal(path: Path) -> bool:
    return "thermal" in [folder.name.lower() for folder in path.parents[:2]]


def _is_thermal(photograph: Photograph) -> bool:
    return (
        photograph.tags.infrared
        or is_named_thermal(photograph.path)
        or is_filed_as_thermal(photograph.path)
    )


def _partner(tiff: Photograph, namesakes: list[Photograph], alone: bool) -> Photograph | None:
    """The photograph that this TIFF was made from, if that is sure.

    Cameras start their numbers again in each folder, so a name counts only where it is `alone`,
    which says that no other TIFF has this name.
    """
    fitting = [
        photograph for photograph in namesakes if not _taken_apart(photograph.tags, tiff.tags)
    ]
    beside = [photograph for photograph in fitting if photograph.path.parent == tiff.path.parent]
    near = beside or (fitting if alone else [])
    candidates = [photograph for photograph in near if _is_thermal(photograph)] or near
    one_exposure = len({photograph.tags.clock for photograph in candidates}) == 1
    return candidates[0] if one_exposure else None


def _taken_apart(one: Tags, other: Tags) -> bool:
    if one.clock and other.clock and abs(one.clock - other.clock) > ONE_EXPOSURE:
        return True
    return bool(one.place and other.place and math.dist(one.place, other.place) > ONE_PLACE_DEG)
