"""The fake GPU, for this process and for those that it starts."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

FAKES = Path(__file__).parent / "fakes"
MODULES = ("tensorrt", "fake_gpu", "cuda", "cuda.bindings", "cuda.bindings.runtime")


@contextmanager
def fake_gpu(folder, version="10.3.0"):
    """Gives the folder of faults: see `fakes/fake_gpu.py`."""
    (faults := folder / "faults").mkdir(exist_ok=True)
    real = {name: sys.modules.pop(name) for name in MODULES if name in sys.modules}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FAKES)
        patch.setenv("PYTHONPATH", str(FAKES))
        patch.setenv("FAKE_TENSORRT", version)
        patch.setenv("FAKE_GPU", str(faults))
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        try:
            yield faults
        finally:
            for name in MODULES:
                sys.modules.pop(name, None)
            sys.modules.update(real)
