"""The state behind the fake CUDA and TensorRT.

FAKE_GPU names a folder. A file in it with a call's name makes that call misbehave as the file says,
which works across processes and in mid-flight.
"""

import ctypes
import os
from collections import Counter
from pathlib import Path

calls = Counter()
device, pinned, streams = {}, {}, {}


def fault(call):
    calls[call] += 1
    path = Path(os.environ["FAKE_GPU"], call)
    kind = path.read_text() if path.exists() else None
    if kind == "hang":
        path.with_suffix(".hung").touch()
        ctypes.CDLL(None).sleep(3600)
    return kind
