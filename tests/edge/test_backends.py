"""The GPU back ends against strict fakes. `test_hardware.py` does the same on a real GPU."""

import gc
import shutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from emberhawk import InputError, load_settings
from emberhawk.perception import models as loading
from emberhawk.perception.detector import Detector
from emberhawk.perception.models import best_models, load_models
from emberhawk.runtime.backend import BackendError, EngineMissing
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.choice import open_backend
from emberhawk.runtime.engines import read_engine, write_engine
from emberhawk.runtime.onnx_runtime import CPU, CUDA, TENSORRT, OnnxRuntime
from emberhawk.runtime.self_test import excess, stored_case
from emberhawk.service import backends
from emberhawk.settings.perception import ModelSettings
from gpus import fake_gpu
from running import Served, assert_refused, codes, daemon, emberhawk, receive, subscribed
from scenes import endless_thermal

BUNDLE = open_bundle()
THERMAL = (BUNDLE, "thermal.onnx", "thermal.safetensors")


@pytest.fixture
def faults(tmp_path):
    with fake_gpu(tmp_path) as folder:
        yield folder


@pytest.fixture
def built(faults):
    backend = open_backend("tensorrt", ModelSettings())
    backend.build(*THERMAL)
    return backend


def engine_file(tmp_path):
    return next((tmp_path / "cache" / "emberhawk").glob("thermal-*.engine"))


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0"])
def test_tensorrt_computes_all_three_models_as_the_cpu_does(tmp_path, version):
    if version.startswith("11"):
        pytest.importorskip("onnx", reason="TensorRT 11 needs the gpu extra's onnx")
    with fake_gpu(tmp_path, version):
        backend = open_backend("tensorrt", ModelSettings())
        for graph, weights in BUNDLE.manifest.graphs()[:4]:
            backend.build(BUNDLE, graph, weights)
            inputs = {k: v[..., ::-1] for k, v in stored_case(BUNDLE, graph)[0].items()}
            actual = backend.load(BUNDLE, graph, weights)(inputs)
            for name, expected in OnnxRuntime().load(BUNDLE, graph, weights)(inputs).items():
                assert excess(actual[name], expected) < 0.3, (graph, name)


def test_tensorrt_8_is_refused_by_name(tmp_path):
    with fake_gpu(tmp_path, "8.6.2"), pytest.raises(BackendError, match=r"8\.6\.2 is too old"):
        open_backend("tensorrt", ModelSettings())


def test_buffers_are_allocated_once_and_freed_and_results_are_not_overwritten(built):
    gpu, network = import_module("fake_gpu"), built.load(*THERMAL)
    patches = stored_case(BUNDLE, "thermal.onnx")[0]["patches"]
    first, second = (network({"patches": each})["scores"] for each in (patches, patches[::-1]))
    assert first == pytest.approx(second[::-1], abs=1e-5)
    assert first != pytest.approx(second, abs=0.1)
    assert [gpu.calls[c] for c in ("cudaMalloc", "cudaMallocHost", "cudaStreamCreate")] == [2, 2, 1]
    del network
    gc.collect()
    assert (gpu.device, gpu.pinned, gpu.streams) == ({}, {}, {})


def test_an_input_of_another_shape_is_refused_and_not_broadcast(built):
    with pytest.raises(BackendError, match="patches is"):
        built.load(*THERMAL)({"patches": np.zeros((1, 3, 32, 32), np.float32)})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        *((call, call) for call in ("cudaGetDevice", "cudaGetDeviceProperties", "cudaMalloc")),
        *((call, call) for call in ("cudaMallocHost", "cudaStreamCreate", "cudaMemcpyAsync")),
        ("cudaStreamSynchronize", "cudaErrorLaunchFailure"),
        ("init_libnvinfer_plugins", "plugins"),
        ("parse_from_file", "Unsupported operator"),
        ("build_serialized_network", "could not build"),
        ("deserialize_cuda_engine", "cannot load it"),
        ("create_execution_context", "context"),
        ("set_tensor_address", "could not bind"),
        ("execute_async_v3", "could not run"),
    ],
)
def test_every_status_is_checked(faults, call, cause):
    (faults / call).write_text("fail")
    with pytest.raises(BackendError, match=cause):
        backend = open_backend("tensorrt", ModelSettings())
        backend.build(*THERMAL)
        backend.load(*THERMAL)


@pytest.mark.parametrize("answer", ["nan", "zeros"])
def test_the_self_test_catches_a_model_that_returns_nan_or_nothing(built, faults, answer):
    (faults / "execute_async_v3").write_text(answer)
    models = best_models(load_settings(), ["thermal"])
    assert models.backend == "onnxruntime-cpu"
    assert "thermal.onnx fails its self-test" in str(models.passed_over["tensorrt"])


def test_the_self_test_would_catch_a_detector_whose_scores_alone_are_dead():
    expected = stored_case(BUNDLE, "detector.onnx")[1]["boxes"]
    assert excess(expected * np.array([1, 1, 1, 1, 0, 0])[:, None], expected) > 1


@pytest.mark.parametrize("overflow", [np.nan, np.inf])
def test_a_box_that_overflowed_hides_no_sound_one(overflow):
    detector = Detector(open_bundle(), OnnxRuntime())
    fitted = detector.fit(np.zeros((detector.spec.height, detector.spec.width, 3), np.uint8))
    raw = np.array([[50, 50, overflow, 20, 0.9, 0], [50, 50, 20, 20, 0.8, 0]], np.float32).T
    assert [(s.score, s.box) for s in detector.read(raw, fitted)] == [(0.8, (40, 40, 60, 60))]


def test_a_model_that_fails_on_the_cpu_too_is_not_used(monkeypatch):
    monkeypatch.setattr(OnnxRuntime, "load", lambda *_: lambda _: {})
    models = best_models(load_settings(), ["thermal"])
    assert (models.backend, models.finders) == ("none", {})
    assert models.faults == ["thermal.onnx fails its self-test: scores is wrong"]


def test_an_engine_serves_only_its_own_model_version_and_gpu(built, tmp_path, monkeypatch):
    sums = BUNDLE.manifest.sha256 | {"thermal.safetensors": "0"}
    retrained = type(BUNDLE)(
        BUNDLE.folder, BUNDLE.manifest.model_copy(update={"sha256": sums}), {*sums}
    )
    with pytest.raises(EngineMissing, match="No such file"):
        built.load(retrained, *THERMAL[1:])
    with fake_gpu(tmp_path, "10.16.0"), pytest.raises(EngineMissing, match="No such file"):
        open_backend("tensorrt", ModelSettings()).load(*THERMAL)
    monkeypatch.setenv("FAKE_MULTIPROCESSORS", "16")
    with pytest.raises(EngineMissing, match="No such file"):
        open_backend("tensorrt", ModelSettings()).load(*THERMAL)


def test_a_write_that_fails_leaves_the_old_engine_and_no_draft(built, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(BackendError, match="No space"):
        built.build(*THERMAL)
    assert list(engine_file(tmp_path).parent.iterdir()) == [engine_file(tmp_path)]
    assert built.load(*THERMAL)


@pytest.fixture
def flight(tmp_path):
    return endless_thermal(tmp_path / "frames")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: write_engine(path, read_engine(path).replace(b"10.3.0", b"10.0.1", 1)),
    ],
    ids=["cut short", "from another version"],
)
def test_the_daemon_watches_on_the_cpu_while_it_rebuilds_an_engine(built, tmp_path, flight, damage):
    damage(engine_file(tmp_path))
    with daemon(tmp_path, "--thermal", flight) as (_, endpoint), subscribed(endpoint) as link:
        status = receive(link, "status")
        assert status["backend"] == "onnxruntime-cpu" and "engine_building" in codes(status)
        assert receive(link, "status", lambda s: s["backend"] == "tensorrt" and not codes(s))
        assert receive(link, "detection")["objects"][0]["label"] == "fire"


def test_a_build_that_fails_is_tried_once_and_reported(faults, tmp_path, flight):
    (faults / "build_serialized_network").write_text("fail")
    with daemon(tmp_path, "--thermal", flight) as (process, endpoint), subscribed(endpoint) as link:
        receive(link, "status", lambda status: codes(status) == ["backend_fallback"])
        assert codes(receive(link, "status")) == ["backend_fallback"]
        process.terminate()
        assert process.stdout.read().count("TensorRT could not build") == 1


def test_a_gpu_that_dies_in_flight_gives_way_to_the_cpu(built, faults, tmp_path, flight):
    settings = "[thermal]\nwarm_celsius = 20"
    with (
        daemon(tmp_path, "--thermal", flight, settings=settings) as (_, endpoint),
        subscribed(endpoint) as link,
    ):
        assert receive(link, "status")["backend"] == "tensorrt"
        (faults / "cudaStreamSynchronize").write_text("fail")
        status = receive(link, "status", lambda status: status["backend"] == "onnxruntime-cpu")
        assert "cudaErrorLaunchFailure" in status["problems"][0]["text"]
        assert receive(link, "detection")["objects"]


def test_a_gpu_that_is_not_ready_at_the_start_is_tried_again(built, tmp_path, flight, monkeypatch):
    monkeypatch.setattr(backends, "FIRST_RETRY_S", 0.5)
    with fake_gpu(tmp_path) as faults:  # afresh, with a CUDA that has yet to start
        (faults / "cudaGetDevice").write_text("fail")
        with Served(thermal={"source": str(flight)}) as run:
            assert "cudaGetDevice" in run.problem("backend_fallback").text
            (faults / "cudaGetDevice").unlink()
            run.said("status", lambda status: status.backend == "tensorrt")
            assert run.says("detection").objects


def test_a_gpu_that_was_asked_for_and_is_not_there_is_never_passed_over_in_silence(
    faults, tmp_path, flight
):
    (faults / "cudaGetDevice").write_text("fail")
    settings = '[models]\nbackend = "tensorrt"'
    with (
        daemon(tmp_path, "--thermal", flight, settings=settings) as (_, endpoint),
        subscribed(endpoint) as link,
    ):
        status = receive(link, "status", lambda status: status["fires"])
    assert status["backend"] == "onnxruntime-cpu" and "backend_fallback" in codes(status)
    assert_refused(emberhawk("build-engines"), "tensorrt: cudaGetDevice")
    with pytest.raises(InputError, match="tensorrt: cudaGetDevice"):
        load_models(load_settings(models={"backend": "tensorrt"}), ["thermal"])


@pytest.mark.parametrize(("jetson", "missed"), [(None, []), ("# R36 (release)", ["tensorrt"])])
def test_auto_misses_an_absent_tensorrt_only_on_a_jetson(monkeypatch, providers, jetson, missed):
    providers.listed = [CPU]
    monkeypatch.setattr(loading, "jetson_release", lambda: jetson)
    assert list(best_models(load_settings(), ["thermal"]).passed_over) == missed


def test_build_engines_builds_what_is_missing(built, tmp_path):
    result = emberhawk("build-engines")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("passes its self-test") == len(open_bundle().manifest.graphs())
    assert result.stdout.count("already") == 1
    assert load_models(load_settings(), ["rgb", "thermal"]).backend == "tensorrt"


@pytest.fixture
def providers(monkeypatch, tmp_path):
    """onnxruntime-gpu: it lists providers that may not start, and then quietly uses the CPU."""

    class Session(onnxruntime.InferenceSession):
        listed, working, builds = [TENSORRT, CUDA, CPU], [TENSORRT, CUDA, CPU], 0

        def __init__(self, model, options, wanted, **more):
            super().__init__(model, options, [CPU], **more)
            self.wanted = dict(each if isinstance(each, tuple) else (each, {}) for each in wanted)
            if TENSORRT in self.get_providers():
                assert self.wanted[TENSORRT]["trt_fp16_enable"]
                engine = Path(self.wanted[TENSORRT]["trt_engine_cache_path"], "sm87.engine")
                Session.builds += not engine.exists()
                engine.touch()

        def get_providers(self):
            return [name for name in (*self.wanted, CPU) if name in self.working]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: Session.listed)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Session


def test_onnx_runtime_uses_cuda_until_its_tensorrt_engine_is_built(providers, tmp_path):
    models = best_models(load_settings(), ["thermal"])
    assert (models.backend, providers.builds) == ("onnxruntime-cuda", 0)
    assert isinstance(models.passed_over["onnxruntime-tensorrt"], EngineMissing)
    open_backend("onnxruntime-tensorrt", ModelSettings()).build(*THERMAL)
    models = best_models(load_settings(), ["thermal"])
    assert (models.backend, models.passed_over, providers.builds) == ("onnxruntime-tensorrt", {}, 1)
    shutil.rmtree(tmp_path / "cache")
    assert best_models(load_settings(), ["thermal"]).backend == "onnxruntime-cuda"


def test_onnx_runtimes_own_silent_fallback_is_brought_to_light(providers, caplog):
    providers.listed, providers.working = [CUDA, CPU], [CPU]
    assert load_models(load_settings(), ["thermal"]).backend == "onnxruntime-cpu"
    assert "not on onnxruntime-cuda: CUDAExecutionProvider did not start" in caplog.text
