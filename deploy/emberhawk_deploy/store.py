"""The releases on a board.

Each has a numbered folder, with a link to the one that it replaced. The link `current` alone
decides what boots, and one rename changes it. What it does not lead to is rubbish.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emberhawk_deploy.errors import DeployError
from emberhawk_deploy.release import Release


class Store:
    """Keeps a board's current and previous releases, and switches between them."""

    def __init__(self, folder: Path) -> None:
        self._link = folder / "current"
        self._releases = folder / "releases"

    @property
    def current(self) -> Path | None:
        return _follow(self._link)

    @property
    def previous(self) -> Path | None:
        return _follow(self._link / "previous")

    @contextmanager
    def changing(self) -> Iterator[None]:
        self._releases.mkdir(parents=True, exist_ok=True)
        with (self._link.parent / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise DeployError("another install or rollback is under way") from None
            try:
                yield
            finally:
                self._sweep()

    def add(self, release: Release, previous: Path | None) -> Release:
        self._sweep(release.folder)
        number = max((int(folder.name) for folder in self._folders()), default=0) + 1
        copy = release.copy(self._releases / str(number))
        if previous:
            (copy.folder / "previous").symlink_to(Path("..", previous.name))
        return copy

    def switch(self, release: Release) -> None:
        point(self._link, Path(self._releases.name, release.folder.name))

    def _folders(self) -> list[Path]:
        return [folder for folder in self._releases.glob("*") if folder.name.isdecimal()]

    def _sweep(self, *spared: Path) -> None:
        for folder in self._folders():
            if folder.resolve() not in (self.current, self.previous, *spared):
                shutil.rmtree(folder)


def point(link: Path, target: Path) -> None:
    if link.is_symlink() and link.readlink() == target:
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    draft = link.with_name(f".{link.name}.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    commit(draft, link)


def commit(draft: Path, target: Path) -> None:
    """All that was written reaches the disk before the rename, and the rename before we go on."""
    os.sync()
    draft.replace(target)
    os.sync()


def _follow(link: Path) -> Path | None:
    return link.resolve() if link.is_dir() else None
