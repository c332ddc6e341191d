"""The engine cache. An engine is only good for the model, software and GPU that built it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from emberhawk.runtime.backend import BackendError, EngineMissing
from emberhawk.runtime.bundle import Bundle

DIGEST_BYTES = 32


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "emberhawk").expanduser()


@dataclass(frozen=True)
class EngineCache:
    """Keeps built engines on the disk, each under the hash of what it was built from.

    `maker` names the software's version, the GPU and the precision.
    """

    folder: Path
    maker: str

    def path(self, bundle: Bundle, graph: str, weights: str) -> Path:
        sums = [bundle.manifest.sha256[name] for name in (graph, weights) if bundle.checked(name)]
        key = hashlib.sha256(" ".join([*sums, self.maker]).encode()).hexdigest()[:16]
        return self.folder / f"{Path(graph).stem}-{key}.engine"


def read_engine(path: Path) -> bytes:
    """The checksum comes first, since TensorRT may crash on a damaged engine."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise EngineMissing(f"{path}: {error.strerror}") from None
    digest = content[:DIGEST_BYTES]
    engine = content[DIGEST_BYTES:]
    if hashlib.sha256(engine).digest() != digest:
        raise EngineMissing(f"{path}: damaged")
    return engine


def write_engine(path: Path, engine: bytes) -> None:
    draft = path.with_suffix(f".{os.getpid()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(hashlib.sha256(engine).digest() + engine)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise BackendError(f"{path.parent}: {error.strerror}") from None
