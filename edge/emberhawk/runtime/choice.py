"""The back ends by name, fastest first."""

from pathlib import Path
from typing import get_args

from emberhawk.runtime.backend import Backend
from emberhawk.runtime.engines import default_cache
from emberhawk.runtime.onnx_runtime import OnnxRuntime, OnnxRuntimeCuda, OnnxRuntimeTensorRt
from emberhawk.runtime.self_test import SelfTested
from emberhawk.runtime.tensor_rt import TensorRt
from emberhawk.settings.perception import BackendName, ModelSettings

BACKENDS: tuple[BackendName, ...] = get_args(BackendName)
WITH_ENGINES = BACKENDS[:2]
CPU = BACKENDS[-1]


def candidates(settings: ModelSettings) -> tuple[BackendName, ...]:
    """The one that was asked for, then the slower ones."""
    return BACKENDS if settings.backend == "auto" else BACKENDS[BACKENDS.index(settings.backend) :]


def open_backend(name: BackendName, settings: ModelSettings) -> Backend:
    if name in WITH_ENGINES:
        cache = Path(settings.engine_cache or default_cache())
        return SelfTested((TensorRt if name == "tensorrt" else OnnxRuntimeTensorRt)(cache))
    return SelfTested((OnnxRuntime if name == CPU else OnnxRuntimeCuda)(settings.threads))
