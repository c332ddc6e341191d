"""The few CUDA calls that TensorRT needs round it. Each status is checked."""

import ctypes
import math
import subprocess
import sys
import weakref
from importlib import import_module
from typing import Any

import numpy as np

from emberhawk.runtime.backend import BackendError, NotInstalled

PROBE = "import importlib, sys; print(importlib.import_module(sys.argv[1]).cudaGetDevice()[0].name)"
PROBE_S = 10.0  # well under the watchdog's time


class Cuda:
    """The runtime, once there is a GPU for it."""

    def __init__(self) -> None:
        self.api = _runtime()
        _probe(self.api.__name__)

    def __call__(self, name: str, *arguments: object) -> Any:
        status, *values = getattr(self.api, name)(*arguments)
        if status != self.api.cudaError_t.cudaSuccess:
            raise BackendError(f"{name}: {status.name}")
        return values[0] if values else None

    def owned(self, owner: object, make: str, free: str, *arguments: object) -> Any:
        """A resource that lives as long as `owner`."""
        handle = self(make, *arguments)
        weakref.finalize(owner, self, free, handle).atexit = False  # the driver may be gone by then
        return handle

    def gpu(self) -> str:
        """Orin modules share a name, and differ in their number of multiprocessors."""
        gpu = self("cudaGetDeviceProperties", self("cudaGetDevice"))
        name = gpu.name.rstrip(b"\0").decode()
        return f"{name} sm{gpu.major}{gpu.minor} x{gpu.multiProcessorCount}"


class Buffer:
    """A float32 tensor, in pinned host memory and on the GPU."""

    def __init__(self, cuda: Cuda, shape: tuple[int, ...]) -> None:
        self._cuda = cuda
        count = math.prod(shape)
        self._pinned = int(cuda.owned(self, "cudaMallocHost", "cudaFreeHost", 4 * count))
        self.device = int(cuda.owned(self, "cudaMalloc", "cudaFree", 4 * count))
        memory = (ctypes.c_float * count).from_address(self._pinned)
        self.host = np.ctypeslib.as_array(memory).reshape(shape)

    def upload(self, stream: object) -> None:
        kind = self._cuda.api.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._cuda("cudaMemcpyAsync", self.device, self._pinned, self.host.nbytes, kind, stream)

    def download(self, stream: object) -> None:
        kind = self._cuda.api.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._cuda("cudaMemcpyAsync", self._pinned, self.device, self.host.nbytes, kind, stream)


def _runtime() -> Any:
    for name in ("cuda.bindings.runtime", "cuda.cudart"):  # the second is cuda-python's until 12.6
        try:
            return import_module(name)
        except ImportError:
            continue
    raise NotInstalled("cuda-python is not installed")


def _probe(module: str) -> None:
    """In a child, since a process whose CUDA once failed to start gets that error for good."""
    command = [sys.executable, "-c", PROBE, module]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=PROBE_S)
    except subprocess.TimeoutExpired:
        raise BackendError(f"cudaGetDevice: no answer in {PROBE_S:.0f} s") from None
    if not answer.stdout.strip().endswith("cudaSuccess"):
        raise BackendError(f"cudaGetDevice: {answer.stdout.strip() or 'it crashed'}")
