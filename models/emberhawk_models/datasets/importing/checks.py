"""Every picture and video is decoded once, so that a damaged one stops the import, not a run."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from emberhawk.capture.pictures import read_picture
from emberhawk.errors import InputError
from emberhawk_models.datasets.importing.items import VIDEO, Item
from emberhawk_models.datasets.pairs import CLEAR_PAIRS, FIRE_PAIRS, recognise_heat
from emberhawk_models.datasets.thermal import read_heat
from emberhawk_models.datasets.video import measure


def without_repeats(items: list[Item]) -> list[Item]:
    """Descriptions often give one folder as both `train` and `val`, or as `val` and `test`."""
    kept: dict[Path, Item] = {}
    for item in sorted(items, key=lambda item: [None, "train", "val", "test"].index(item.split)):
        kept.setdefault(item.path.resolve(), item)
    return list(kept.values())


def without_doubts(items: list[Item]) -> list[Item]:
    """A label that gave no boxes, not even an empty list, does not say that a picture is clear."""
    return [item for item in items if not item.label or item.boxes is not None]


def unused_labels(items: list[Item]) -> list[Path]:
    """Each may be a fire whose picture was missed, or was taken as fire-free."""
    used = {item.label for item in items if item.label}
    folders = {item.label_folder for item in items if item.label_folder}
    files = {path for folder in folders for path in folder.glob("[!.]*.[tT][xX][tT]")}
    return sorted(path for path in files - used if path.name.lower() != "classes.txt")


def readable(items: list[Item]) -> list[Item]:
    """Leaves out thermal frames in an unknown palette, and measures the videos."""
    console = Console(stderr=True)
    with ThreadPoolExecutor() as pool:
        results = pool.map(_checked, items)
        quiet = not console.is_terminal
        shown = track(
            results, "checking", len(items), console=console, transient=True, disable=quiet
        )
        try:
            return [item for item in shown if item]
        finally:
            pool.shutdown(cancel_futures=True)


def _checked(item: Item) -> Item | None:
    if item.folder == VIDEO:
        frames, fps = measure(item.path)
        return replace(item, frames=frames, fps=fps)
    pixels = read_picture(item.path)
    if item.folder not in (FIRE_PAIRS, CLEAR_PAIRS):
        return item
    if item.path.suffix.lower() in (".tif", ".tiff") and read_heat(item.path).unit != "celsius":
        raise InputError(f"{item.path}: expected degrees Celsius, as floats")
    return item if recognise_heat(pixels) else None
