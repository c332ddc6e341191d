"""Write the boards' lock files, at the versions of requirements.lock wherever they fit."""

import argparse
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from targets import CHECKOUT, EXTRAS, FROM_JETPACK, TARGETS, Target

NEVER = "sys_platform == 'never'"  # uv then drops a package, and what only it needs


def lock(target: Target, scratch: Path) -> None:
    constraints, overrides, draft = (scratch / name for name in ("only", "without", "lock"))
    constraints.write_text("\n".join(target.constraints))
    overrides.write_text("\n".join(f"{name} ; {NEVER}" for name in FROM_JETPACK))
    shutil.copy(CHECKOUT / "requirements.lock", draft)  # uv prefers what its output already pins
    command: list[str | Path] = ["uv", "pip", "compile", "--quiet", CHECKOUT / "pyproject.toml"]
    command += [*(f"--extra={extra}" for extra in EXTRAS), *target.uv_options()]
    command += ["--constraints", constraints, "--overrides", overrides, "--output-file", draft]
    command += ["--generate-hashes", "--no-annotate"]
    subprocess.run([*command, "--custom-compile-command=python3 deploy/lock.py"], check=True)
    shutil.copy(draft, target.lock)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for each in TARGETS.values():
        with TemporaryDirectory() as folder:
            lock(each, Path(folder))
        print(each.lock)
