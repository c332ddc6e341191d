"""FLAME, FLAME 2 and FLAME 3: frames from drones over prescribed burns."""

import re
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

from emberhawk.errors import InputError
from emberhawk_models.datasets.importing.items import (
    AERIAL_CLEAR,
    AERIAL_FIRE,
    Item,
    folders_named,
    folders_under,
    only,
    plain,
)
from emberhawk_models.datasets.pairs import CLEAR_PAIRS, FIRE_PAIRS
from emberhawk_models.datasets.splits import split_named
from emberhawk_models.datasets.stills import pictures_in
from emberhawk_models.datasets.text import read_lines

CLASSES = {"fire": True, "nofire": False}
FRAME_RANGE = re.compile(r"(\d{1,7})\s+(\d{1,7})\s+([YN])\s*([YN])", re.IGNORECASE)


def flame(source: Path) -> list[Item]:
    items = [
        _aerial(path, CLASSES[plain(folder.name)], split)
        for folder in folders_under(source)
        if plain(folder.name) in CLASSES and (split := split_named(folder.parent.name))
        for path in pictures_in(folder)
    ]
    if not items:
        raise InputError(f"{source}: no pictures in Training/Fire, Training/No_Fire or Test")
    return items


def flame2(source: Path) -> list[Item]:
    rgb, thermal = (_numbered(source, f"254p {camera} Images") for camera in ("RGB", "Thermal"))
    labels = _label_file(source)
    flags, items = _frame_flags(labels), []
    for number, path in sorted((thermal | rgb).items()):
        if number not in rgb or number not in thermal:
            raise InputError(f"{path}: the other camera has no frame {number}")
        if number not in flags:
            raise InputError(f"{labels}: no line covers frame {number}")
        fire, smoke = flags[number]
        items += [
            _aerial(path, fire or smoke, group=str(number)),
            _thermal(thermal[number], fire, str(number), rgb=path if fire else None),
        ]
    return items


def flame3(source: Path) -> list[Item]:
    folders = [
        (root, CLASSES[plain(root.name)], folder)
        for folder in folders_named(source, "Celsius TIFF")
        if plain((root := folder.parent.parent).name) in CLASSES
    ]
    if not folders:
        raise InputError(f"{source}: no Fire/Thermal/Celsius TIFF, nor the like under No Fire")
    return [item for found in folders for item in _flame3_class(*found)]


def _flame3_class(root: Path, burning: bool, temperatures: Path) -> list[Item]:
    rgb = _by_stem(only(folders_named(root, "Corrected FOV")))
    raw, items = _by_stem(root / "RGB" / "Raw"), []
    celsius = _by_stem(temperatures)
    # The files' numbers are not in the order of capture.
    for stem in sorted(celsius, key=lambda stem: _taken(raw.get(stem) or rgb.get(stem))):
        if stem not in rgb:
            raise InputError(f"{celsius[stem]}: no picture of that name in RGB/Corrected FOV")
        group = str(root / stem)
        items += [_aerial(rgb[stem], burning, group=group), _thermal(celsius[stem], burning, group)]
    return items


def _aerial(path: Path, burning: bool, split: str | None = None, group: str = "") -> Item:
    return Item(path, AERIAL_FIRE if burning else AERIAL_CLEAR, burning, split, group=group)


def _thermal(path: Path, burning: bool, group: str, rgb: Path | None = None) -> Item:
    return Item(path, FIRE_PAIRS if burning else CLEAR_PAIRS, burning, rgb=rgb, group=group)


def _by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in pictures_in(folder):
        if (first := found.setdefault(path.stem, path)) != path:
            raise InputError(f"{path}: {first.name} is the same frame; keep one")
    return found


def _numbered(source: Path, name: str) -> dict[int, Path]:
    found: dict[int, Path] = {}
    for path in pictures_in(only(folders_named(source, name))):
        if not (number := re.search(r"(\d+)\)?$", path.stem)):
            raise InputError(f"{path}: its name does not end in a frame number")
        if (first := found.setdefault(int(number[1]), path)) != path:
            raise InputError(f"{path}: {first.name} is the same frame; keep one")
    return found


def _label_file(source: Path) -> Path:
    """It is a download of its own, so it may also lie beside the unpacked frames."""
    for folder in (*folders_under(source), source.parent):
        for path in sorted(folder.glob("[!.]*.txt")):
            if "framepairlabels" in plain(path.name):
                return path
    raise InputError(f"{source}: Frame Pair Labels.txt is neither in it nor beside it")


def _frame_flags(labels: Path) -> dict[int, tuple[bool, bool]]:
    """Fire and smoke, by frame. The published ranges overlap, but agree there about fire."""
    flags: dict[int, tuple[bool, bool]] = {}
    for where, line in read_lines(labels):
        if not re.match(r"\d" if flags else r"\d+\W+\d", line):
            continue  # the heading
        if not (row := FRAME_RANGE.fullmatch(line)) or int(row[1]) > int(row[2]):
            raise InputError(f"{where}: expected first frame, last frame, and flags such as YN")
        fire, smoke = row[3] in "Yy", row[4] in "Yy"
        for number in range(int(row[1]), int(row[2]) + 1):
            if flags.setdefault(number, (fire, smoke))[0] != fire:
                raise InputError(f"{where}: an earlier line says otherwise of frame {number}")
    return flags


def _taken(path: Path | None) -> str:
    with suppress(Exception):  # a damaged picture is named later, with the others
        if path:
            with Image.open(path) as picture:
                return str(picture.getexif().get(ExifTags.Base.DateTime, ""))
    return ""
