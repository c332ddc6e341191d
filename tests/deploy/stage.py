"""Runs a release's own emberhawk-deploy, without being root and without waiting.

RUNNING_ROOT: the folder to take for the running system.
CUTS: before each change to the root, keep there a copy of what a power cut would leave.
FULL_AT: the disk fills at a file whose name ends so.
"""

import errno
import os
import runpy
import shutil
import sys
from pathlib import Path

CHANGES = {"os.rename", "os.symlink", "os.remove", "os.rmdir", "os.chmod", "subprocess.Popen"}

release = Path(sys.argv[1])
sys.path.insert(0, str(release))
sys.dont_write_bytecode = True

from emberhawk_deploy import cli, trial  # noqa: E402


class Disk:
    """A renamed file is there at once, but what was written is lost until a sync: it is empty."""

    def __init__(self, root, cuts):
        self.root, self.cuts = root, cuts
        self.unsynced, self.busy, self.count = set(), False, 0

    def watch(self, event, arguments):
        if self.busy:
            return
        if event == "open" and arguments[2] & os.O_WRONLY and not isinstance(arguments[0], int):
            if str(arguments[0]).endswith(os.environ.get("FULL_AT", "\0")):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))
            self.unsynced.add(Path(arguments[0]))
        elif event in CHANGES:
            self.cut()
        if event == "os.rename":
            old, new = map(Path, arguments[:2])
            self.unsynced |= {
                new / path.relative_to(old) for path in self.unsynced if path.is_relative_to(old)
            }

    def sync(self):
        self.cut()
        self.unsynced.clear()

    def cut(self):
        if not self.cuts:
            return
        self.busy, self.count = True, self.count + 1
        copy = shutil.copytree(self.root, Path(self.cuts, f"{self.count:04}"), symlinks=True)
        for path in filter(Path.is_file, self.unsynced):
            (copy / path.relative_to(self.root)).write_bytes(b"")
        for unit in copy.glob("run/systemd/system/*"):
            unit.unlink()
        self.busy = False


cli.RUNNING_ROOT = Path(os.environ.get("RUNNING_ROOT") or sys.argv[-1])
trial.TRIAL_S = 0
disk = Disk(cli.RUNNING_ROOT, os.environ.get("CUTS"))
os.sync = disk.sync
if os.geteuid():
    os.geteuid, os.chown = lambda: 0, lambda *_: None
sys.addaudithook(disk.watch)
sys.argv = sys.argv[1:]
runpy.run_path(str(release / "bin/emberhawk-deploy"))
