"""A board's root file system, running or not: what a release needs of it, and adds to it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emberhawk_deploy.errors import DeployError
from emberhawk_deploy.release import Release
from emberhawk_deploy.store import Store, commit, point

USER = "emberhawk"
STORE = Path("/opt/emberhawk")
CURRENT = STORE / "current"
SETTINGS = Path("/etc/emberhawk/emberhawk.toml")
CLIENTS = Path("/etc/emberhawk/clients")
UNIT = Path("/usr/local/lib/systemd/system/emberhawk.service")
OVERRIDE = Path("/etc/systemd/system/emberhawk.service")
ENABLED = Path("/etc/systemd/system/multi-user.target.wants/emberhawk.service")
# They go through `current`, so the unit and the rules change in the same instant as the code.
LINKS = {
    UNIT: "system/emberhawk.service",
    Path("/usr/local/lib/udev/rules.d/70-emberhawk.rules"): "system/70-emberhawk.rules",
    Path("/usr/local/bin/emberhawk"): "bin/emberhawk",
    Path("/usr/local/bin/emberhawk-deploy"): "bin/emberhawk-deploy",
}
ELF_MACHINES = {b"\xb7\x00": "aarch64", b"\x3e\x00": "x86_64"}


class Board:
    """Checks and changes the root file system that a release is installed into."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        if not (self.root / "etc/passwd").is_file():
            raise DeployError(f"{root}: not a root file system; it has no etc/passwd")
        self.store = Store(self.path(CURRENT).parent)

    def path(self, on_board: Path) -> Path:
        path = self.root / on_board.relative_to("/")
        if not path.parent.resolve().is_relative_to(self.root):
            raise DeployError(f"{path.parent}: a link leads out of {self.root}")
        return path

    def check(self, release: Release) -> None:
        """Nothing of the board's is run, since it may be for another processor."""
        python = self.path(Path(f"/usr/bin/python{release.python}"))
        if not python.is_file():
            raise DeployError(f"{python}: not there; {release.name} is for another JetPack")
        if ELF_MACHINES.get(python.read_bytes()[18:20]) != release.machine:
            raise DeployError(f"{python}: not for {release.machine}, as {release.name} is")
        if not self.has_package("cv2", release.python):
            raise DeployError(f"{self.root}: has no OpenCV for Python; install nvidia-jetpack")
        if self.path(CURRENT).parent.stat().st_dev != self.root.stat().st_dev:
            raise DeployError(f"{STORE}: systemd reads it early, so it cannot be a separate mount")
        if os.path.lexists(self.path(OVERRIDE)):
            raise DeployError(f"{self.path(OVERRIDE)}: hides the release's unit; move it away")

    def has_package(self, name: str, python: str) -> bool:
        places = (f"lib/python{python}", "lib/python3", f"local/lib/python{python}")
        return any(
            any(self.root.glob(f"usr/{place}/*-packages/{name}{ending}"))
            for place in places
            for ending in ("", ".*so")
        )

    def add_user(self, release: Release) -> None:
        users = (release.folder / "system/emberhawk.sysusers").read_bytes()
        subprocess.run(["systemd-sysusers", f"--root={self.root}", "-"], input=users, check=True)

    def add_links(self) -> None:
        for link, target in LINKS.items():
            point(self.path(link), CURRENT / target)
        if not self.store.current:  # an upgrade leaves a disabled service disabled
            point(self.path(ENABLED), UNIT)

    def new_settings(self, file: Path | None) -> bytes | None:
        """The settings to put in place, or None if the board keeps its own."""
        target = self.path(SETTINGS)
        text = file.read_bytes() if file else None
        if not target.exists():
            if text is None:
                raise DeployError("a first install needs --settings; start from a file in rigs/")
            return text
        if text not in (None, target.read_bytes()):
            raise DeployError(f"{target}: differs from {file}; edit it, and leave out --settings")
        return None

    @contextmanager
    def adding_settings(self, text: bytes | None) -> Iterator[None]:
        """They are taken back if the install fails, so that it can be repeated with better ones."""
        self.path(CLIENTS).mkdir(parents=True, exist_ok=True)
        if text is not None:
            self._write_settings(text)
        try:
            yield
        except DeployError:
            if text is not None:
                self.path(SETTINGS).unlink()
            raise

    def _write_settings(self, text: bytes) -> None:
        draft = self.path(SETTINGS).with_suffix(".draft")
        draft.touch(0o640)  # a camera's URL may hold a password
        os.chown(draft, 0, self._group_id())
        draft.write_bytes(text)
        commit(draft, self.path(SETTINGS))

    def _group_id(self) -> int:
        groups = (line.split(":") for line in (self.root / "etc/group").read_text().splitlines())
        return next(int(group[2]) for group in groups if group[0] == USER)
