"""Writes an import into the data folder, with a record by which the next one replaces it."""

import csv
import filecmp
import io
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emberhawk.errors import InputError
from emberhawk_models.datasets.importing.items import VIDEO, Item
from emberhawk_models.datasets.labels import label_text
from emberhawk_models.datasets.video import COLUMNS

Files = dict[str, Path | str]  # by place in the data folder: a file to copy, or text to write
LONGEST_STEM = 120


class Record(BaseModel):
    source: str
    files: list[str]


def record_path(data: Path, name: str) -> Path:
    return data / "imports" / f"{name}.json"


def read_record(data: Path, name: str) -> Record | None:
    path = record_path(data, name)
    try:
        return Record.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise InputError(f"{path}: not the record of an import") from None


def store(items: list[Item], source: Path, data: Path, name: str) -> None:
    files, record = _files(items, name), read_record(data, name)
    earlier = {place for place in record.files if _is_ours(place, name)} if record else set()
    for place in sorted(files.keys() - earlier):
        if (data / place).exists():
            raise InputError(f"{data / place}: it exists already; give another --name")
    # Recorded first, so that an import that is cut short can be run again.
    _write_record(data, name, source, earlier | files.keys())
    for place in earlier - files.keys():
        (data / place).unlink(missing_ok=True)
    for place, content in files.items():
        _write(data / place, content)
    _write_record(data, name, source, set(files))


def _is_ours(place: str, name: str) -> bool:
    """A record may have been edited, and what it lists gets deleted."""
    path = Path(place)
    named = path.name.startswith(f"{name}_") or path.parent.name == name
    return named and not path.is_absolute() and ".." not in path.parts


def _files(items: list[Item], name: str) -> Files:
    files: Files = {}
    rows = []
    for item, stem in zip(items, _stems(items, name), strict=True):
        file = f"{stem}{item.path.suffix.lower()}"
        folder = f"{item.folder}/{name if item.folder == VIDEO else item.split}"
        if item.boxes is not None:  # before its picture, which alone would pass for fire-free
            files[f"boxes/labels/{item.split}/{stem}.txt"] = label_text(item.boxes)
        if item.rgb:
            files[f"{folder}/{stem}.rgb{item.rgb.suffix.lower()}"] = item.rgb
        if item.folder == VIDEO:
            rows.append([file, item.split, 0 if item.burning else "", item.frames, item.fps])
        files[f"{folder}/{file}"] = item.path
    if rows:
        index = io.StringIO()
        csv.writer(index, lineterminator="\n").writerows([[*COLUMNS, "frames", "fps"], *rows])
        files[f"{VIDEO}/{name}/index.csv"] = index.getvalue()
    return files


def _stems(items: list[Item], name: str) -> Iterator[str]:
    """Distinct in each folder, also where the file system ignores case."""
    counts: dict[tuple[str, str], int] = {}
    for item in items:
        stem = re.sub(r"[^\w-]+", "_", item.path.stem, flags=re.ASCII).strip("_")[:LONGEST_STEM]
        key = item.folder, stem.lower()
        count = counts[key] = counts.get(key, 0) + 1
        yield f"{name}_{stem}" + f"~{count}" * (count > 1)


def _write_record(data: Path, name: str, source: Path, files: set[str]) -> None:
    record = Record(source=source.as_uri(), files=sorted(files))
    _write(record_path(data, name), record.model_dump_json(indent=0))


def _write(path: Path, content: Path | str) -> None:
    if isinstance(content, Path) and path.exists() and filecmp.cmp(content, path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    if isinstance(content, Path):
        shutil.copyfile(content, partial)
    else:
        partial.write_text(content, "utf-8")
    partial.replace(path)
