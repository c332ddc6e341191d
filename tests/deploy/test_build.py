"""The real build and the real uv, offline, on a checkout whose project and lock are tiny."""

import hashlib
import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from boards import CHECKOUT, DEPLOY, PATH, Release, needs, write

pytestmark = needs("uv")

PYTHON = "{}.{}".format(*sys.version_info)
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = r"""
import zipfile

def build_wheel(folder, *_, name="emberhawk", tag="py3-none-any"):
    wheel, info = f"{name}-1.2-{tag}.whl", f"{name}-1.2.dist-info"
    with zipfile.ZipFile(f"{folder}/{wheel}", "w") as files:
        files.writestr(f"{name}/__main__.py", f"import sys; print({tag!r}, sys.argv[1:])")
        files.writestr(
            f"{info}/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\nRequires-Dist: opencv-python\n",
        )
        files.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        files.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        files.writestr(f"{info}/RECORD", "")
    return wheel
"""


@pytest.fixture
def checkout(tmp_path):
    checkout = tmp_path / "my checkout"
    shutil.copytree(DEPLOY, checkout / "deploy")
    shutil.copy(CHECKOUT / "LICENSE", checkout)
    targets = checkout / "deploy/targets.py"
    targets.write_text(targets.read_text().replace('"3.10"', json.dumps(PYTHON)))
    write(checkout / "pyproject.toml", PYPROJECT)
    build_wheel = runpy.run_path(str(write(checkout / "backend.py", BACKEND)))["build_wheel"]
    lock = "native==1.2"
    for machine in ("aarch64", "x86_64"):
        wheel = build_wheel(tmp_path, name="native", tag=f"py3-none-manylinux_2_28_{machine}")
        lock += f" --hash=sha256:{hashlib.sha256((tmp_path / wheel).read_bytes()).hexdigest()}"
    write(checkout / "deploy/locks/jetpack6.lock", f"--no-index\n{lock}")
    return checkout


def build(checkout):
    offline = {
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(checkout.parent),
        "UV_CACHE_DIR": str(checkout.parent / "cache"),
        "PATH": PATH,
    }
    command = [sys.executable, "deploy/build.py", "jetpack6"]
    return subprocess.run(
        command, cwd=checkout, env=os.environ | offline, capture_output=True, text=True
    )


def test_a_release_holds_the_boards_wheels_and_starts_from_any_folder(checkout, tmp_path):
    done = build(checkout)
    assert done.returncode == 0, done.stderr
    (archive,) = (checkout / "dist").iterdir()
    assert done.stdout == f"dist/{archive.name}\n"
    with tarfile.open(archive) as members:
        assert not any(member.uid for member in members)
        assert not any(member.mode & 0o002 for member in members if member.isfile())
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    release = Release.read(tmp_path / archive.name.removesuffix(".tar.gz"))
    assert (release.python, release.machine, release.damaged_file()) == (PYTHON, "aarch64", None)
    packages = release.folder / f"lib/python{PYTHON}/site-packages"
    assert "aarch64" in (packages / "native/__main__.py").read_text()
    assert any(name.endswith(".pyc") for name in release.files)
    for name in release.files:
        assert tmp_path.name.encode() not in (release.folder / name).read_bytes(), name

    # The board's Python is not on this machine, so ours stands in for it.
    ours = Path(sys.executable).resolve()
    (release.folder / "bin/python").unlink()
    (release.folder / "bin/python").symlink_to(ours)
    venv = release.folder / "pyvenv.cfg"
    venv.write_text(venv.read_text().replace("/usr/bin", str(ours.parent)))
    (tmp_path / "link").symlink_to(release.folder / "bin/emberhawk")
    write(tmp_path / "emberhawk.py", "raise SystemExit('from the working folder')")
    said = subprocess.check_output([tmp_path / "link", "a b", "$c"], cwd=tmp_path, text=True)
    assert said == "py3-none-any ['a b', '$c']\n"


def test_a_wheel_that_is_not_the_locked_one_makes_no_release(checkout, tmp_path):
    with next(tmp_path.glob("native-*aarch64.whl")).open("ab") as wheel:
        wheel.write(b"\0")
    done = build(checkout)
    assert done.returncode == 2 and "hash mismatch" in done.stderr.lower()
    assert not any((checkout / "dist").iterdir())
