import re

import pytest
import tomli
from boards import CHECKOUT, EXTRAS, FROM_JETPACK, TARGETS
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_lock_covers_the_project_and_leaves_jetpack_its_own(target):
    pins = dict(
        re.findall(r"^([\w.-]+)==(\S+) \\\n +--hash", target.lock.read_text(), re.MULTILINE)
    )
    project = tomli.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [line for extra in EXTRAS for line in project["optional-dependencies"][extra]]
    board = {
        "python_version": target.python,
        "sys_platform": "linux",
        "platform_machine": "aarch64",
    }
    for wanted in map(Requirement, [*project["dependencies"], *extras, *target.constraints]):
        name = canonicalize_name(wanted.name)
        if name not in FROM_JETPACK and (not wanted.marker or wanted.marker.evaluate(board)):
            covered = name in pins and pins[name] in wanted.specifier
            assert covered, f"{wanted}: run python3 deploy/lock.py"
    assert not [name for name in pins if re.match("opencv|tensorrt|torch|nvidia", name)]
