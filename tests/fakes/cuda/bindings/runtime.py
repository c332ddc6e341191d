"""A strict fake of cuda-python's runtime. Work happens only when its stream is synchronised."""

import ctypes
import os
from enum import IntEnum
from functools import wraps
from itertools import count

import fake_gpu as _gpu

_handles = count(1 << 60, 1 << 32)  # never a host address
_started = {}  # as with the real one, the first call's outcome holds for the whole process


class cudaError_t(IntEnum):
    cudaSuccess = 0
    cudaErrorInvalidValue = 1
    cudaErrorLaunchFailure = 719


class cudaMemcpyKind(IntEnum):
    cudaMemcpyHostToDevice = 1
    cudaMemcpyDeviceToHost = 2


class cudaStream_t:
    def __init__(self):
        self._handle = next(_handles)

    def __int__(self):
        return self._handle


class cudaDeviceProp:
    name = b"Orin"
    major, minor = 8, 7

    @property
    def multiProcessorCount(self):
        return int(os.environ.get("FAKE_MULTIPROCESSORS", 8))


def _status(function):
    """Like the real calls, these never raise: they give a tuple with the status first."""

    @wraps(function)
    def call(*arguments):
        if "well" not in _started:
            _started["well"] = not _gpu.fault("cudaGetDevice")
        if _gpu.fault(function.__name__) or not _started["well"]:
            return (cudaError_t.cudaErrorLaunchFailure,)
        try:
            value = function(*arguments)
        except (KeyError, AssertionError):
            return (cudaError_t.cudaErrorInvalidValue,)
        return (cudaError_t.cudaSuccess, *([] if value is None else [value]))

    return call


@_status
def cudaGetDevice():
    return 0


@_status
def cudaGetDeviceProperties(device):
    assert device == 0
    return cudaDeviceProp()


@_status
def cudaMalloc(size):
    _gpu.device[address := next(_handles)] = bytearray(b"\xff" * size)  # NaN until written
    return address


@_status
def cudaFree(devPtr):
    del _gpu.device[devPtr]


@_status
def cudaMallocHost(size):
    memory = ctypes.create_string_buffer(b"\xff" * size, size)
    _gpu.pinned[ctypes.addressof(memory)] = memory
    return ctypes.addressof(memory)


@_status
def cudaFreeHost(ptr):
    del _gpu.pinned[ptr]


@_status
def cudaStreamCreate():
    _gpu.streams[int(stream := cudaStream_t())] = []
    return stream


@_status
def cudaStreamDestroy(stream):
    del _gpu.streams[int(stream)]


@_status
def cudaMemcpyAsync(dst, src, count, kind, stream):
    assert isinstance(kind, cudaMemcpyKind)
    up = kind == cudaMemcpyKind.cudaMemcpyHostToDevice
    source = (_gpu.pinned if up else _gpu.device)[src]
    target = (_gpu.device if up else _gpu.pinned)[dst]
    assert count == len(source) == len(target)
    _gpu.streams[int(stream)].append(lambda: target.__setitem__(slice(None), bytes(source)))


@_status
def cudaStreamSynchronize(stream):
    waiting = _gpu.streams[int(stream)]
    while waiting:
        waiting.pop(0)()
