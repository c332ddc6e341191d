"""Changes to a running board. A script stands in for systemctl."""

import os
import re

import pytest
from boards import DEPLOY, MODULE, RIG, Root, after_cuts, make_release, needs, write
from emberhawk_deploy.trial import TRIAL_S

pytestmark = needs("systemd-sysusers")

# Like systemd, it starts what the unit named at the last reload, and prefers a unit in /run.
SYSTEMCTL = rf"""#!/bin/sh
cd "$RUNNING_ROOT/.."
case "$*" in
daemon-reload)
    unit=$RUNNING_ROOT/run/systemd/system/emberhawk.service
    if [ -e "$unit" ]; then sed -n 's|^ExecStart=\(.*\)/bin/emberhawk run.*|\1|p' "$unit"
    else echo "$RUNNING_ROOT/opt/emberhawk/current"; fi >loaded ;;
*restart*) cp "$(cat loaded)/{MODULE}" running && ! grep -q fails running ;;
stop*) rm running ;;
*StatusText*) echo rgb: no such device ;;
show*)
    echo ActiveState=active
    if grep -q crashes running; then echo InvocationID=$$; else echo InvocationID=1; fi
    if grep -q hangup running; then kill -HUP $PPID; fi ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    write(tmp_path / "bin/systemctl", SYSTEMCTL).chmod(0o755)
    write(tmp_path / "bin/udevadm", '#!/bin/sh\necho "$1" >>"$RUNNING_ROOT/../udev"').chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return Root.of_jetpack(tmp_path / "root")


def running(root):
    assert not any((root / "run/systemd/system").iterdir())
    file = root / "../running"
    return file.read_text().split()[1] if file.exists() else None


def test_install_upgrade_and_rollback_each_end_with_their_release_running(root, tmp_path):
    for name in ("one", "two"):
        done = root.install(make_release(tmp_path, name), running=True)
        assert "It reports: rgb: no such device" in done.stdout
        assert running(root) == root.boots() == name
    assert root.deploy(tmp_path / "two", "rollback", running=True).returncode == 0
    assert running(root) == root.boots() == "one"
    assert (tmp_path / "udev").read_text().split() == ["control", "trigger"] * 3


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("fails", "did not stay up"), ("crashes", "did not stay up"), ("hangup", "interrupted")],
)
def test_a_release_that_fails_its_trial_never_boots(root, tmp_path, fault, cause):
    root.install(make_release(tmp_path, "one"))
    bad = make_release(tmp_path, "bad", fault)
    done = root.deploy(bad, "install", running=True, cuts=tmp_path / "cuts")
    assert done.returncode and cause in done.stderr
    assert (running(root), root.releases()) == ("one", ["one"])
    assert {cut.boots() for cut in [root, *after_cuts(tmp_path / "cuts")]} == {"one"}


def test_a_rollback_to_a_release_that_no_longer_starts_changes_nothing(root, tmp_path):
    root.install(make_release(tmp_path, "old", "fails"))
    root.install(make_release(tmp_path, "new"))
    assert root.deploy(tmp_path / "new", "rollback", running=True).returncode == 2
    assert running(root) == root.boots() == "new"


def test_a_failed_first_install_can_be_repeated_with_other_settings(root, tmp_path):
    typo = write(tmp_path / "rig.toml", "[rbg]")
    bad = make_release(tmp_path, "bad", "fails")
    assert root.deploy(bad, "install", "--settings", typo, running=True).returncode == 2
    assert running(root) is root.boots() is None
    root.install(make_release(tmp_path, "one"), running=True)
    assert (root / "etc/emberhawk/emberhawk.toml").read_text() == RIG.read_text()


def test_a_trial_outlasts_the_watchdog():
    unit = (DEPLOY / "system/emberhawk.service").read_text()
    assert int(re.search(r"^WatchdogSec=(\d+)$", unit, re.MULTILINE)[1]) < TRIAL_S
