"""Temporary root file systems, and small releases with the real installer in them."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
DEPLOY = CHECKOUT / "deploy"
sys.path.append(str(DEPLOY))

from build import lay_out  # noqa: E402
from emberhawk_deploy.release import Release  # noqa: E402
from targets import EXTRAS, FROM_JETPACK, TARGETS  # noqa: E402

__all__ = ["EXTRAS", "FROM_JETPACK", "TARGETS", "Release"]

RIG = DEPLOY / "rigs/csi-lepton.toml"
MODULE = "lib/python3.10/site-packages/module.py"
AARCH64_ELF = b"\x7fELF".ljust(18, b"\0") + b"\xb7\x00"

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # with the venv's uv


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program, path=PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def make_release(folder, name, code=""):
    lay_out(folder / name, TARGETS["jetpack6"])
    write(folder / name / MODULE, f"# {name}\n{code}")
    return Release.seal(folder / name, name, "3.10", "aarch64").folder


@dataclass
class Root:
    path: Path

    @classmethod
    def of_jetpack(cls, path):
        write(path / "etc/passwd", "root:x:0:0:root:/root:/bin/sh\n")
        write(path / "etc/group", "root:x:0:\ndialout:x:20:\nvideo:x:44:\nrender:x:104:\n")
        write(path / "usr/bin/python3.10", AARCH64_ELF)
        for package in ("cv2", "tensorrt"):
            write(path / "usr/lib/python3.10/dist-packages" / package / "__init__.py")
        (path / "run/systemd/system").mkdir(parents=True)
        return cls(path)

    def __truediv__(self, name):
        return self.path / name

    def deploy(self, release, *arguments, running=False, **switches):
        """The switches are those of `stage.py`."""
        if running:
            switches["running_root"] = self.path
        else:
            arguments = (*arguments, "--root", self.path)
        return subprocess.run(
            [sys.executable, "-S", HERE / "stage.py", release, *arguments],
            env=os.environ | {key.upper(): str(value) for key, value in switches.items()},
            capture_output=True,
            text=True,
            umask=0o077,
        )

    def install(self, release, **switches):
        done = self.deploy(release, "install", "--settings", RIG, **switches)
        assert done.returncode == 0, done.stderr
        return done

    def follow(self, name):
        """As the board would, to whom an absolute link starts at this root."""
        path = self / name
        while path.is_symlink() and path.readlink().is_absolute():
            path = self.path / path.readlink().relative_to("/")
        return path.resolve()

    def boots(self):
        """The name of the release that would start, once shown to be whole; or None."""
        unit = self.follow("etc/systemd/system/multi-user.target.wants/emberhawk.service")
        if not unit.exists():
            return None
        release = Release.read(unit.parents[1])
        assert release.damaged_file() is None
        for link in ("bin/emberhawk", "bin/emberhawk-deploy"):
            assert self.follow(f"usr/local/{link}") == release.folder / link
            assert os.access(release.folder / link, os.X_OK)
        assert self.follow("usr/local/lib/udev/rules.d/70-emberhawk.rules").is_file()
        assert (release.folder / "bin/python").readlink() == Path("/usr/bin/python3.10")
        assert (self / "etc/emberhawk/emberhawk.toml").read_text()
        assert (self / "etc/emberhawk/clients").is_dir()
        assert "emberhawk:" in (self / "etc/passwd").read_text()
        return release.name

    def releases(self):
        return sorted(
            Release.read(path).name for path in (self / "opt/emberhawk/releases").iterdir()
        )


def after_cuts(folder):
    """The roots that `stage.py` kept, in order."""
    return [Root(path) for path in sorted(folder.iterdir())]
