import fcntl
import os
import shutil
import subprocess

import pytest
from boards import MODULE, RIG, Root, after_cuts, make_release, needs, write

pytestmark = needs("systemd-sysusers")


@pytest.fixture
def root(tmp_path):
    return Root.of_jetpack(tmp_path / "root $HOME 'fs'")


@pytest.fixture
def one(tmp_path):
    return make_release(tmp_path / "usb stick", "one")


@pytest.fixture
def two(tmp_path):
    return make_release(tmp_path / "usb stick", "two")


def refusal(done):
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    return line


def test_an_image_boots_the_release_and_holds_no_identity(root, one):
    assert root.install(one).stdout == "current: one\nprevious: none\n"
    assert root.boots() == "one"
    assert not (root / "var").exists()
    assert not any(root.path.rglob("*.key*"))
    groups = (root / "etc/group").read_text().splitlines()
    assert {"dialout:x:20:emberhawk", "video:x:44:emberhawk", "render:x:104:emberhawk"} < {*groups}


@needs("systemctl")
def test_systemd_finds_it_enabled_and_an_upgrade_leaves_it_disabled(root, one, two):
    def systemctl(verb):
        command = ["systemctl", f"--root={root.path}", verb, "emberhawk"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    root.install(one)
    assert systemctl("is-enabled") == "enabled"
    systemctl("disable")
    root.install(two)
    assert systemctl("is-enabled") == "disabled"
    systemctl("enable")
    assert root.boots() == "two"


def test_the_service_can_read_all_and_others_not_the_settings(root, one):
    (one / "bin/python").unlink()  # as on a FAT stick
    for path in one.rglob("*"):
        path.chmod(0o700)
    root.install(one)
    assert root.boots() == "one"
    modes = {path.stat().st_mode & 0o777 for path in (root / "opt").rglob("[!p]*")}
    assert modes == {0o644, 0o755}
    settings = (root / "etc/emberhawk/emberhawk.toml").stat()
    assert settings.st_mode & 0o777 == 0o640
    assert os.geteuid() or f"emberhawk:x:{settings.st_gid}:" in (root / "etc/group").read_text()


def test_upgrade_and_rollback_keep_settings_keys_and_journals(root, one, two, tmp_path):
    root.install(one)
    names = ("etc/emberhawk/emberhawk.toml", "etc/emberhawk/clients/a.key", "var/lib/emberhawk/j")
    kept = [write(root / name, "mine") for name in names]
    assert root.deploy(two, "install").stdout == "current: two\nprevious: one\n"
    assert root.deploy(make_release(tmp_path, "three"), "install").returncode == 0
    assert (root.boots(), root.releases()) == ("three", ["three", "two"])
    assert root.deploy(root / "opt/emberhawk/current", "rollback").returncode == 0
    assert root.deploy(one, "status").stdout == "current: two\nprevious: none\n"
    assert "no earlier release" in refusal(root.deploy(one, "rollback"))
    assert root.boots() == "two"
    assert [path.read_text() for path in kept] == ["mine"] * 3


@pytest.mark.parametrize("damaged", [MODULE, "release.json"])
def test_installing_again_repairs_and_keeps_the_way_back(root, one, two, damaged):
    root.install(one)
    root.install(two)
    write(root / "opt/emberhawk/current" / damaged, "worn")
    assert root.install(two).stdout == "current: two\nprevious: one\n"
    assert root.boots() == "two"


def test_a_damaged_release_is_neither_installed_nor_gone_back_to(root, one, two):
    root.install(one)
    root.install(two)
    write(one / MODULE, "cut sh")
    assert f"{MODULE}: fails its checksum" in refusal(root.deploy(one, "install"))
    write(root / "opt/emberhawk/current/previous" / MODULE, "worn")
    assert f"{MODULE}: fails its checksum" in refusal(root.deploy(two, "rollback"))
    assert (root.boots(), root.releases()) == ("two", ["one", "two"])


def test_a_full_disk_changes_nothing_and_gets_its_space_back(root, one, two):
    root.install(one)
    assert "No space left" in refusal(root.deploy(two, "install", full_at=MODULE))
    assert (root.boots(), root.releases()) == ("one", ["one"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda root: (root / "etc/passwd").unlink(), "not a root file system"),
        (lambda root: (root / "usr/bin/python3.10").unlink(), "for another JetPack"),
        (lambda root: write(root / "usr/bin/python3.10", bytes(18) + b">\0"), "not for aarch64"),
        (lambda root: shutil.rmtree(root / "usr/lib"), "has no OpenCV"),
        (lambda root: write(root / "etc/systemd/system/emberhawk.service"), "hides"),
        (lambda root: write(root / "etc/emberhawk/emberhawk.toml", "mine"), "leave out --settings"),
    ],
)
def test_an_unfit_root_is_refused_by_name(root, one, spoil, cause):
    spoil(root)
    assert cause in refusal(root.deploy(one, "install", "--settings", RIG))
    assert root.boots() is None


@pytest.mark.parametrize("folder", ["opt", "usr/local", "etc/emberhawk"])
def test_a_link_out_of_the_root_is_not_followed(root, one, tmp_path, folder):
    (tmp_path / "host").mkdir()
    (root / folder).symlink_to(tmp_path / "host")
    assert "leads out of" in root.deploy(one, "install", "--settings", RIG).stderr
    assert not any((tmp_path / "host").iterdir())


def test_a_first_install_needs_settings(root, one):
    assert "needs --settings" in refusal(root.deploy(one, "install"))
    assert "nil.toml: No such" in refusal(root.deploy(one, "install", "--settings", "nil.toml"))


def test_a_root_without_tensorrt_gets_a_warning(root, one):
    shutil.rmtree(root / "usr/lib/python3.10/dist-packages/tensorrt")
    assert "no TensorRT" in root.install(one).stderr


def test_only_one_change_at_a_time(root, one, two):
    root.install(one)
    with (root / "opt/emberhawk/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "under way" in refusal(root.deploy(two, "install"))


def test_a_power_cut_in_a_first_install_leaves_all_or_nothing(root, one, tmp_path):
    root.install(one, cuts=tmp_path / "cuts")
    cuts = after_cuts(tmp_path / "cuts")
    assert {cut.boots() for cut in cuts} == {None, "one"}
    for cut in cuts[::4]:
        cut.install(one)
        assert (cut.boots(), cut.releases()) == ("one", ["one"])


def test_a_power_cut_in_an_upgrade_or_a_rollback_leaves_a_working_board(root, one, two, tmp_path):
    root.install(one)
    root.install(two, cuts=tmp_path / "up")
    assert root.deploy(two, "rollback", cuts=tmp_path / "back").returncode == 0
    cuts = after_cuts(tmp_path / "up")
    for each in (cuts, after_cuts(tmp_path / "back")):
        assert {cut.boots() for cut in each} == {"one", "two"}
    for cut in cuts[::2]:
        assert cut.install(two).stdout == "current: two\nprevious: one\n"
        assert cut.releases() == ["one", "two"]
