"""CURVE keys, in ZeroMQ's own certificate files."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import zmq
import zmq.auth

from emberhawk.errors import InputError

MAX_FILE_BYTES = 1 << 16

log = logging.getLogger(__name__)


def make_keys(folder: Path, name: str) -> tuple[Path, Path]:
    """Gives the public and the secret file. The secret comes last, and so marks a whole pair."""
    public = folder / f"{name}.key"
    secret = folder / f"{name}.key_secret"
    if secret.exists():
        raise InputError(f"{secret}: exists; a new key would lock out everyone who has the old")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as private:
        drafts = map(Path, zmq.auth.create_certificates(private, "draft"))
        for draft, target, mode in zip(drafts, (public, secret), (0o644, 0o600), strict=True):
            draft.chmod(mode)
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    return public, secret


def public_key(path: str | Path) -> bytes:
    return _read(Path(path))[0]


def key_pair(path: str | Path) -> tuple[bytes, bytes]:
    public, secret = _read(Path(path))
    if secret is None:
        raise InputError(f"{path}: holds only a public key; name the .key_secret file")
    return public, secret


def _read(path: Path) -> tuple[bytes, bytes | None]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError
        public, secret = zmq.auth.load_certificate(path)
        for key in filter(None, (public, secret)):
            zmq.curve_public(key)  # refuses what is not 40 characters of Z85
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'not a file'}") from None
    except (ValueError, IndexError, zmq.ZMQError):
        raise InputError(f"{path}: not a key made by `emberhawk keys`") from None
    return public, secret


@dataclass(frozen=True)
class AllowedClients:
    """The public keys of those who may listen.

    The folder is read at each handshake, so a new client needs no restart.
    """

    folder: Path

    def keys(self) -> set[bytes]:
        found = set()
        for path in self.folder.glob("[!.]*.[kK][eE][yY]"):
            try:
                found.add(public_key(path))
            except InputError as error:
                log.warning("skipped %s", error)
        return found

    def callback(self, domain: str, key: bytes) -> bool:
        """What pyzmq's authenticator asks."""
        return key in self.keys()
