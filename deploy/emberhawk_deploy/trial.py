"""Running a release before it becomes the one that boots.

Its unit goes in /run, which outranks the installed one and does not outlast the power.
"""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emberhawk_deploy.board import CURRENT, Board
from emberhawk_deploy.errors import DeployError
from emberhawk_deploy.release import Release

SERVICE = "emberhawk.service"
TRIAL_UNIT = Path("/run/systemd/system", SERVICE)
TRIAL_S = 35  # past the unit's WatchdogSec, so a release that makes no progress fails


@contextmanager
def trial(board: Board, release: Release) -> Iterator[None]:
    """The body runs only if the release starts and stays up."""
    print(f"Trying {release.name} for {TRIAL_S} s", flush=True)
    unit = board.path(TRIAL_UNIT)
    text = (release.folder / "system" / SERVICE).read_text()
    try:
        unit.write_text(text.replace(str(CURRENT), str(release.folder)))
        _systemctl("daemon-reload")
        if not _stays_up():
            raise DeployError(
                f"{release.name} did not stay up, so nothing was changed; "
                "`journalctl -e -u emberhawk` says why"
            )
        print("It reports:", _systemctl("show", "-P", "StatusText", SERVICE), end="", flush=True)
        yield
    finally:
        _end(board, release)
    subprocess.run(["udevadm", "control", "--reload"], check=True)
    subprocess.run(["udevadm", "trigger", "--subsystem-match=video4linux"], check=True)


def _stays_up() -> bool:
    if subprocess.run(["systemctl", "--quiet", "restart", SERVICE]).returncode:
        return False
    started = _state()
    time.sleep(TRIAL_S)
    return "ActiveState=active" in started and _state() == started


def _end(board: Board, release: Release) -> None:
    if not board.store.current:
        _systemctl("stop", SERVICE)
    board.path(TRIAL_UNIT).unlink(missing_ok=True)
    _systemctl("daemon-reload")
    if board.store.current not in (None, release.folder):
        _systemctl("--no-block", "restart", SERVICE)


def _state() -> list[str]:
    return _systemctl("show", "--property=ActiveState,InvocationID", SERVICE).split()


def _systemctl(*arguments: str) -> str:
    return subprocess.check_output(["systemctl", *arguments], text=True)
