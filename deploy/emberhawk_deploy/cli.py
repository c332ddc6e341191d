"""The command line."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from emberhawk_deploy.board import Board
from emberhawk_deploy.changes import install, rollback
from emberhawk_deploy.errors import DeployError
from emberhawk_deploy.identity import first_boot
from emberhawk_deploy.release import Release

RUNNING_ROOT = Path("/")
COMMANDS = {
    "install": "Install the release that holds this command, or upgrade to it.",
    "rollback": "Go back to the release before the current one.",
    "status": "Name the current and the previous release.",
    "first-boot": "Make the board's name and keys, if it has none of its own. The unit runs this.",
}


def main(release: Path, arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    os.umask(0o022)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit("emberhawk-deploy: interrupted"))
    try:
        _run(release, options)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (DeployError, subprocess.CalledProcessError) as error:
        cause = str(error)
    else:
        return 0
    print(f"emberhawk-deploy: {cause}", file=sys.stderr)
    return 2


def _run(release: Path, options: argparse.Namespace) -> None:
    if options.command == "first-boot":
        first_boot(options.root or RUNNING_ROOT, release / "bin/emberhawk")
        return
    board = Board(options.root or RUNNING_ROOT)
    running = options.root is None
    if options.command != "status" and os.geteuid():
        raise DeployError(f"{options.command} needs root; use sudo")
    if options.command == "install":
        install(board, Release.read(release), options.settings, running=running)
    elif options.command == "rollback":
        rollback(board, running=running)
    for role, folder in (("current", board.store.current), ("previous", board.store.previous)):
        print(f"{role}: {Release.read(folder).name if folder else 'none'}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("emberhawk-deploy", description="Put Emberhawk on a board.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument(
            "--root", type=_path, metavar="DIR", help="a root file system that is not running"
        )
    commands.choices["install"].add_argument(
        "--settings", type=_path, metavar="F", help="the settings, for a board that has none yet"
    )
    return parser


def _path(text: str) -> Path:
    if not text:  # an unset shell variable
        raise argparse.ArgumentTypeError("is empty")
    return Path(text)
