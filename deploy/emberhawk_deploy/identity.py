"""What no two boards may share: the name, the key pair and the incident."""

import re
import secrets
import shutil
import subprocess
from pathlib import Path

from emberhawk_deploy.store import commit

SERIAL = "proc/device-tree/serial-number"
STATE = "var/lib/emberhawk"


def first_boot(root: Path, emberhawk: Path) -> None:
    """Runs before every start, and writes only if the identity is missing or another board's."""
    identity = root / STATE / "identity"
    journals = root / STATE / "journals"
    serial = _serial(root / SERIAL)
    if identity.exists() and not _is_foreign(identity, serial):
        return
    draft = identity.with_suffix(".draft")
    old = identity.with_suffix(".old")
    _remove(draft, old)
    draft.mkdir(parents=True)
    name = f"hawk-{serial or secrets.token_hex(4)}"
    (draft / "vehicle").write_text(f"{name}\n")
    (draft / "serial").write_text(serial)
    subprocess.check_output([emberhawk, "keys", "aircraft", "--dir", draft])
    if journals.exists():  # or this board would announce the fires of the one it was copied from
        subprocess.check_output([emberhawk, "incident", "new", "--dir", journals])
    if identity.exists():
        commit(identity, old)
    commit(draft, identity)
    _remove(old)
    print(f"This board is {name}, with the public key {identity / 'aircraft.key'}")


def _is_foreign(identity: Path, serial: str) -> bool:
    """Only on proof: a new key locks out every ground station."""
    made_on = _serial(identity / "serial")
    return bool(serial and made_on) and serial != made_on


def _serial(file: Path) -> str:
    """Empty if there is none, or only the zeros of a module that was never given one."""
    serial = re.sub(rb"[^0-9A-Za-z]", b"", file.read_bytes()).decode() if file.exists() else ""
    return serial if serial.strip("0") else ""


def _remove(*folders: Path) -> None:
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)
