"""The real udev judges the rules, on a made-up /sys in a mount namespace of its own."""

import re
import subprocess

import pytest
from boards import DEPLOY, needs, write

pytestmark = needs("udevadm", "unshare")

SCRIPT = """set -e
mount --bind "$1" /sys
mount -t tmpfs none /run
mkdir -p /run/udev/rules.d
cp "$2" /run/udev/rules.d
mount -t tmpfs none /dev
SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test "$3"
"""


def add_device(sys, path, subsystem, **attributes):
    for name, value in {"uevent": "", **attributes}.items():
        write(sys / path / name, f"{value}\n")
    (sys / "class" / subsystem).mkdir(parents=True, exist_ok=True)
    (sys / path / "subsystem").symlink_to(f"/sys/class/{subsystem}")


@pytest.mark.parametrize(
    ("bus", "usb_id", "index", "names"),
    [
        ("usb", "1e4e:0100", 0, {"lepton"}),
        ("usb", "09cb:4007", 0, {"boson"}),
        ("usb", "046d:0825", 0, {"rgb"}),
        ("usb", "046d:0825", 1, set()),
        ("usb", "1e4e:0100", 1, set()),
        ("platform", ":", 0, set()),
    ],
)
def test_only_the_picture_node_of_a_usb_camera_gets_a_name(tmp_path, bus, usb_id, index, names):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces")
    vendor, product = usb_id.split(":")
    node = "devices/hub/camera/interface/video4linux/video7"
    add_device(tmp_path, "devices/hub", bus, idVendor="1d6b", idProduct="0002")
    add_device(tmp_path, "devices/hub/camera", bus, idVendor=vendor, idProduct=product)
    add_device(tmp_path, "devices/hub/camera/interface", bus)
    add_device(
        tmp_path, node, "video4linux", index=index, uevent="MAJOR=81\nMINOR=7\nDEVNAME=video7"
    )
    rules = DEPLOY / "system/70-emberhawk.rules"
    command = ["unshare", "-rm", "sh", "-c", SCRIPT, "sh", tmp_path, rules, f"/sys/{node}"]
    output = subprocess.check_output(command, text=True)
    assert "DEVNAME=/dev/video7" in output
    assert set(re.findall(r"/dev/emberhawk/(\w+)", output)) == names
