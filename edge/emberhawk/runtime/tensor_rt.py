"""TensorRT 10 and 11, in FP16, through the name-based API that they share."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from emberhawk.frames import Array
from emberhawk.runtime.backend import BackendError, EngineMissing, Network, NotInstalled
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.cuda import Buffer, Cuda
from emberhawk.runtime.engines import EngineCache, read_engine, write_engine
from emberhawk.runtime.onnx_runtime import fold_constants

# TensorRT cannot load without it, though we use no DLA. Some makers' images leave it out.
DLA_LIBRARY = "libnvdla_compiler"
DLA_REMEDY = "install nvidia-l4t-dla-compiler, on the host if this is a container"
OLDEST_MAJOR = 10
WORKSPACE_BYTES = 512 << 20  # a Jetson's GPU shares its memory with everything else


class TensorRt:
    """Builds engines into the cache, and loads them from it."""

    name = "tensorrt"

    def __init__(self, cache: Path) -> None:
        if not find_spec("tensorrt"):
            raise NotInstalled("the tensorrt package is not installed")
        try:
            self._trt = import_module("tensorrt")
            self._cuda = Cuda()
            gpu = self._cuda.gpu()  # first, since TensorRT may abort without a driver
        except (ImportError, OSError, RuntimeError, NotInstalled) as error:  # half an installation
            remedy = f"; {DLA_REMEDY}" if DLA_LIBRARY in str(error) else ""
            raise BackendError(f"{error}{remedy}") from None
        if int(self._trt.__version__.partition(".")[0]) < OLDEST_MAJOR:
            raise BackendError(
                f"TensorRT {self._trt.__version__} is too old; use JetPack 6.1 or later"
            )
        self._logger = _logger(self._trt)
        _require(self._trt.init_libnvinfer_plugins(self._logger, ""), "load its plugins")
        self._cache = EngineCache(cache, f"{self.name} {self._trt.__version__} {gpu} fp16")

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        path = self._cache.path(bundle, graph, weights)
        runtime = self._trt.Runtime(self._logger)
        engine = runtime.deserialize_cuda_engine(read_engine(path))
        if engine is None:
            raise EngineMissing(f"{path}: this TensorRT cannot load it")
        return Engine(self._trt, self._cuda, runtime, engine)

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        trt = self._trt
        builder = trt.Builder(self._logger)
        network = builder.create_network(0)
        parser = trt.OnnxParser(network, self._logger)
        config = builder.create_builder_config()
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
        with TemporaryDirectory() as folder:
            model = fold_constants(bundle, graph, weights, Path(folder))
            if hasattr(trt.BuilderFlag, "FP16"):
                config.set_flag(trt.BuilderFlag.FP16)
            else:  # from 11 on, the graph's own types set the precision
                _halve(model)
            if not parser.parse_from_file(str(model)):
                causes = (parser.get_error(index).desc() for index in range(parser.num_errors))
                raise BackendError(f"TensorRT could not read {graph}: {'; '.join(causes)}")
        plan = builder.build_serialized_network(network, config)
        _require(plan is not None, f"build {graph}")
        write_engine(self._cache.path(bundle, graph, weights), bytes(plan))


class Engine:
    """One graph with its own stream and buffers, which are allocated once."""

    def __init__(self, trt: Any, cuda: Cuda, runtime: Any, engine: Any) -> None:
        self._context = engine.create_execution_context()
        _require(self._context is not None, "make an execution context")
        self._cuda = cuda
        self._needed_by_context = (engine, runtime)
        self._stream = cuda.owned(self, "cudaStreamCreate", "cudaStreamDestroy")
        self._inputs: dict[str, Buffer] = {}
        self._outputs: dict[str, Buffer] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            _require(engine.get_tensor_dtype(name) == trt.DataType.FLOAT, f"keep {name} as FP32")
            buffer = Buffer(cuda, tuple(engine.get_tensor_shape(name)))
            _require(self._context.set_tensor_address(name, buffer.device), f"bind {name}")
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            (self._inputs if is_input else self._outputs)[name] = buffer

    def __call__(self, inputs: dict[str, Array]) -> dict[str, Array]:
        for name, buffer in self._inputs.items():
            if inputs[name].shape != buffer.host.shape:  # NumPy would broadcast it
                raise BackendError(f"{name} is {inputs[name].shape}, not {buffer.host.shape}")
            np.copyto(buffer.host, inputs[name])
            buffer.upload(self._stream)
        _require(self._context.execute_async_v3(int(self._stream)), "run")
        for buffer in self._outputs.values():
            buffer.download(self._stream)
        self._cuda("cudaStreamSynchronize", self._stream)
        return {name: buffer.host.copy() for name, buffer in self._outputs.items()}


@cache
def _logger(trt: Any) -> Any:
    """TensorRT goes on using the first logger that it was given, so that one must never die."""
    return trt.Logger(trt.Logger.ERROR)


def _require(succeeded: bool, task: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT could not {task}")


def _halve(model: Path) -> None:
    """To FP16 inside, with FP32 inputs and outputs."""
    if not find_spec("onnx"):
        raise BackendError("building for TensorRT 11 needs the onnx package")
    import onnx
    from onnxruntime.transformers.onnx_model import OnnxModel

    graph = OnnxModel(onnx.load(model))
    graph.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    graph.save_model_to_file(str(model))
