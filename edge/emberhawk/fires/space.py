"""Room on the disk for fires, made by deleting the oldest pictures."""

import shutil
from contextlib import suppress
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.fires.journal import journals

RESERVE, RESERVE_BYTES = ".reserve", 1 << 20  # deleting from SQLite itself takes some room
PICTURES_A_TIME = 10


def nearest_folder(folder: Path) -> Path:
    """The folder, or the one in which it would be made."""
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(nearest_folder(folder)).free / 1e6


def make_room(folder: Path, min_free_mb: float) -> bool:
    """Deletes a few pictures if need be, so call it often. Gives whether room is short."""
    reserve = folder / RESERVE
    with suppress(OSError):  # the journal's own writes will name the cause
        if (free := free_mb(folder)) < min_free_mb:
            reserve.unlink(missing_ok=True)
            _delete_oldest(folder)
            return free_mb(folder) < min_free_mb
        if free > min_free_mb + 2 * RESERVE_BYTES / 1e6 and not reserve.exists():
            reserve.write_bytes(bytes(RESERVE_BYTES))
    return False


def _delete_oldest(folder: Path) -> None:
    for journal in journals(folder):
        with suppress(InputError):  # a damaged or newer one is left as it is
            if journal.delete_pictures(PICTURES_A_TIME):
                return
