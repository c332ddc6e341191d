"""Build a release that installs with no network. This needs uv, and a network itself."""

import argparse
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from emberhawk_deploy.release import Release
from targets import CHECKOUT, DEPLOY, TARGETS, Target

PARTS = ("bin", "emberhawk_deploy", "rigs", "system")
PYVENV = "home = /usr/bin\ninclude-system-site-packages = true\n"


def build(target: Target, machine: str, out: Path, scratch: Path) -> Path:
    _uv("build", "--wheel", "--out-dir", scratch, CHECKOUT)
    wheel = next(scratch.glob("*.whl"))
    folder = scratch / "release"
    packages = lay_out(folder, target)
    install: list[str | Path] = ["pip", "install", "--no-deps", "--link-mode=copy"]
    install += ["--target", packages, *target.uv_options(machine)]
    _uv(*install, "--require-hashes", "--requirements", target.lock)
    _uv(*install, "--no-index", "--find-links", scratch, "emberhawk")
    (packages / ".lock").unlink()
    shutil.rmtree(packages / "bin")  # they start the Python of the machine that builds
    _compile(packages, target)
    name = f"emberhawk-{wheel.name.split('-')[1]}-{_stamp(wheel, target)}-{target.name}-{machine}"
    Release.seal(folder, name, target.python, machine)
    folder.rename(scratch / name)
    archive = shutil.make_archive(str(scratch / name), "gztar", scratch, name, owner="root")
    return Path(archive).replace(out / Path(archive).name)


def lay_out(folder: Path, target: Target) -> Path:
    """All but the Python packages. Gives the folder for those."""
    for part in PARTS:
        shutil.copytree(DEPLOY / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(CHECKOUT / "LICENSE", folder)
    (folder / "pyvenv.cfg").write_text(PYVENV)
    return folder / f"lib/python{target.python}/site-packages"


def _compile(packages: Path, target: Target) -> None:
    """The service cannot write bytecode. Checked by hash, it survives copying and a wrong clock."""
    python = ["run", "--no-project", f"--python={target.python}", "python", "-m", "compileall"]
    _uv(*python, "-qf", "--invalidation-mode=checked-hash", "-s", packages, packages)


def _stamp(wheel: Path, target: Target) -> str:
    """Tells apart two builds of one version."""
    ours = sorted(path for part in PARTS for path in (DEPLOY / part).iterdir() if path.is_file())
    contents = b"".join(path.read_bytes() for path in (wheel, target.lock, *ours))
    return hashlib.sha256(contents).hexdigest()[:8]


def _uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--out", type=Path, default=Path("dist"), metavar="DIR")
    parser.add_argument(
        "--machine", choices=("aarch64", "x86_64"), default="aarch64", help="x86_64 is for trials"
    )
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=options.out.absolute()) as scratch:
            print(build(TARGETS[options.target], options.machine, options.out, Path(scratch)))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
