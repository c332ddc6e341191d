"""Install and rollback. Each ends in one switch, so it happens wholly or not at all."""

import sys
from contextlib import nullcontext
from pathlib import Path

from emberhawk_deploy.board import Board
from emberhawk_deploy.errors import DeployError
from emberhawk_deploy.release import Release
from emberhawk_deploy.trial import trial


def install(board: Board, release: Release, settings: Path | None, *, running: bool) -> None:
    store = board.store
    with store.changing():
        board.check(release)
        text = board.new_settings(settings)
        if not board.has_package("tensorrt", release.python):
            print("Warning: no TensorRT here; install nvidia-jetpack for the GPU", file=sys.stderr)
        copy = store.add(release, _fallback(board, release))
        board.add_user(copy)
        with board.adding_settings(text), trial(board, copy) if running else nullcontext():
            board.add_links()
            store.switch(copy)


def rollback(board: Board, *, running: bool) -> None:
    store = board.store
    with store.changing():
        if not store.previous:
            raise DeployError("there is no earlier release to go back to")
        release = Release.read(store.previous)
        board.check(release)
        damaged = release.damaged_file()
        if damaged:
            raise DeployError(f"{release.folder / damaged}: fails its checksum; install it again")
        with trial(board, release) if running else nullcontext():
            store.switch(release)


def _fallback(board: Board, release: Release) -> Path | None:
    """Installing the same release again repairs it, and keeps the way back."""
    current = board.store.current
    try:
        replaces = current and Release.read(current).files != release.files
    except DeployError:
        replaces = False
    return current if replaces else board.store.previous
