"""Room on the disk for fires, made by deleting the pictures that matter least."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.messages import Problem
from emberhawk.storage.folder import journals

RESERVE = ".reserve"  # a file to give up first, since deleting from SQLite itself takes room
RESERVE_BYTES = 1 << 20
PICTURES_A_TIME = 10
WARNING_MB = 200  # two flights of 2,000 fires with their pictures


def nearest_folder(folder: Path) -> Path:
    """The folder, or the one in which it would be made."""
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(nearest_folder(folder)).free / 1e6


def make_room(folder: Path, min_free_mb: float, in_use: Collection[str]) -> Problem | None:
    """Deletes a few pictures if need be, so call it often. Says if room is short, or soon will be.

    In the incidents that are `in_use`, each open fire keeps a picture whatever happens.
    """
    reserve = folder / RESERVE
    try:
        free = free_mb(folder)
        if free < min_free_mb:
            reserve.unlink(missing_ok=True)
            _delete_pictures(folder, in_use)
            free = free_mb(folder)
    except OSError:
        return None  # the journal's own writes will name the cause
    with suppress(OSError):
        if free > min_free_mb + 2 * RESERVE_BYTES / 1e6 and not reserve.exists():
            reserve.write_bytes(bytes(RESERVE_BYTES))
    if free < min_free_mb:
        detail = f"under {min_free_mb:g} MB are free; old and spare pictures are deleted"
        return Problem.warning("journal", "disk_full", detail)
    if free < min_free_mb + WARNING_MB:
        detail = f"{free:.0f} MB are free; under {min_free_mb:g} MB, old pictures will be deleted"
        return Problem.warning("journal", "disk_low", detail)
    return None


def _delete_pictures(folder: Path, in_use: Collection[str]) -> None:
    for journal in journals(folder):
        with suppress(InputError):  # a damaged or newer one is left as it is
            if journal.delete_pictures(PICTURES_A_TIME, only_spare=journal.incident in in_use):
                return
