"""The models that a set of cameras needs, loaded and ready."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from emberhawk.frames import Array, Camera
from emberhawk.messages import Sighting
from emberhawk.perception.detector import Detector
from emberhawk.perception.gate import Gate
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk.settings import Settings

Finder = Callable[[Array], list[Sighting]]


@dataclass
class Models:
    """`confirm_scores` is, by camera and label, the score that a track must hold to be a fire."""

    backend: str = "none"
    finders: dict[Camera, Finder] = field(default_factory=dict)
    gate: Gate | None = None
    confirm_scores: dict[Camera, dict[str, float]] = field(default_factory=dict)


def load_models(settings: Settings, cameras: Collection[Camera]) -> Models:
    bundle, backend = open_bundle(settings.models.bundle), OnnxRuntime(settings.models.threads)
    models = Models(backend.name)
    if "rgb" in cameras:
        models.finders["rgb"] = Detector(bundle, backend, settings.rgb.min_score)
        models.confirm_scores["rgb"] = bundle.manifest.detector.confirm_score
        if settings.gate.enabled:
            models.gate = Gate(bundle, backend, settings.gate.threshold)
    if "thermal" in cameras:
        models.finders["thermal"] = ThermalFinder(
            bundle, backend, settings.thermal, settings.profile == "mopup"
        )
    return models
