"""ONNX Runtime, on the CPU or through its CUDA or TensorRT provider."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime

from emberhawk.board import jetson_release
from emberhawk.frames import Array
from emberhawk.runtime.backend import BackendError, EngineMissing, Network, NotInstalled
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.engines import EngineCache, read_engine, write_engine

CPU, CUDA, TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))


class OnnxRuntime:
    """ONNX Runtime on the CPU. It widens the FP16 weights to FP32 once, while loading."""

    name = "onnxruntime-cpu"
    provider = CPU

    def __init__(self, threads: int = 1) -> None:
        if self.provider not in onnxruntime.get_available_providers():
            raise NotInstalled(f"this ONNX Runtime has no {self.provider}")
        self._threads = threads

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        bundle.checked(weights)
        return _network(self._session(bundle.checked(graph), [self.provider]))

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        pass

    def _session(self, model: Path, providers: list[Any]) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with _as_backend_error():
            session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
        # Left to itself, it only warns and goes on with the CPU: now, or after an error in a run.
        session.disable_fallback()
        if session.get_providers()[0] != self.provider:
            raise BackendError(f"{self.provider} did not start; check the driver and the libraries")
        return session


class OnnxRuntimeCuda(OnnxRuntime):
    """ONNX Runtime on the GPU, with no engines to build."""

    name = "onnxruntime-cuda"
    provider = CUDA


class OnnxRuntimeTensorRt(OnnxRuntime):
    """ONNX Runtime through its TensorRT provider.

    The provider keeps a folder of files. We cache it as one archive, so it is whole or absent.

    The provider's own file names hold the TensorRT version and the GPU's architecture.
    """

    name = "onnxruntime-tensorrt"
    provider = TENSORRT

    def __init__(self, cache: Path) -> None:
        super().__init__()
        maker = f"{self.name} {onnxruntime.__version__} {jetson_release()} fp16"
        self._cache = EngineCache(cache, maker)

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        path = self._cache.path(bundle, graph, weights)
        archive = read_engine(path)
        with TemporaryDirectory() as name:
            (Path(name) / "engine.zip").write_bytes(archive)
            shutil.unpack_archive(Path(name) / "engine.zip", name)
            try:
                return self._warmed_up(bundle, graph, weights, Path(name))
            except BackendError as error:
                raise EngineMissing(f"{path}: {error}") from None

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        with TemporaryDirectory() as name:
            self._warmed_up(bundle, graph, weights, Path(name))
            archive = shutil.make_archive(f"{name}/engine", "zip", name, "engines")
            write_engine(self._cache.path(bundle, graph, weights), Path(archive).read_bytes())

    def _warmed_up(self, bundle: Bundle, graph: str, weights: str, folder: Path) -> Network:
        """After its first run the provider needs its files no more."""
        (folder / "engines").mkdir(exist_ok=True)
        options = {
            "trt_fp16_enable": True,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(folder / "engines"),
        }
        model = fold_constants(bundle, graph, weights, folder)
        session = self._session(model, [(TENSORRT, options), CUDA])
        network = _network(session)
        network({each.name: np.zeros(each.shape, np.float32) for each in session.get_inputs()})
        return network


def fold_constants(bundle: Bundle, graph: str, weights: str, folder: Path) -> Path:
    """One file with plain FP32 weights inside it, which is what TensorRT builds from."""
    model = bundle.checked(graph)
    bundle.checked(weights)
    folded = folder / Path(graph).name
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    with _as_backend_error():
        onnxruntime.InferenceSession(model, options, [CPU])
    return folded


def installed_packages() -> list[str]:
    """Two of these overwrite each other's files."""
    return sorted(set(packages_distributions().get("onnxruntime", [])))


def _network(session: Any) -> Network:
    names = [output.name for output in session.get_outputs()]

    def network(inputs: dict[str, Array]) -> dict[str, Array]:
        with _as_backend_error():
            return dict(zip(names, session.run(names, inputs), strict=True))

    return network


@contextmanager
def _as_backend_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BackendError(" ".join(str(error).split())) from None
