"""A release: a virtual environment that works from any folder, and its checksums."""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from emberhawk_deploy.errors import DeployError

MANIFEST = "release.json"


@dataclass(frozen=True)
class Release:
    """An unpacked release, with the checksum of each of its `files`."""

    folder: Path
    name: str
    python: str
    machine: str
    files: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Release":
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            return cls(folder, *(fields[key] for key in ("name", "python", "machine", "files")))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise DeployError(f"{folder}: not a release, or its {MANIFEST} is damaged") from None

    @classmethod
    def seal(cls, folder: Path, name: str, python: str, machine: str) -> "Release":
        """Make a release of what the folder holds."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {str(path.relative_to(folder)): _checksum(path) for path in paths}
        fields = {"name": name, "python": python, "machine": machine, "files": files}
        (folder / MANIFEST).write_text(json.dumps(fields, indent=1))
        release = cls.read(folder)
        release._link_python()
        return release

    def damaged_file(self) -> str | None:
        for name, checksum in self.files.items():
            path = self.folder / name
            if not path.is_file() or _checksum(path) != checksum:
                return name
        return None

    def copy(self, folder: Path) -> "Release":
        """Modes and links are made anew: a FAT stick keeps neither."""
        for name in (*self.files, MANIFEST):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.folder / name, folder / name)
        for command in (folder / "bin").iterdir():
            command.chmod(0o755)
        copy = Release.read(folder)
        copy._link_python()
        os.sync()
        damaged = copy.damaged_file()
        if damaged:
            raise DeployError(f"{self.folder / damaged}: fails its checksum; unpack it again")
        return copy

    def _link_python(self) -> None:
        (self.folder / "bin/python").symlink_to(f"/usr/bin/python{self.python}")


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
