"""The models that a set of cameras needs, loaded and ready."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from emberhawk.errors import InputError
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


def load_models(
    settings: Settings, cameras: Collection[Camera], faults: list[str] | None = None
) -> Models:
    """Given a list for `faults`, it notes there what cannot be loaded, and does without."""

    @contextmanager
    def noting_faults() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if faults is None:
                raise
            faults.append(str(error))

    models, backend = Models(), OnnxRuntime(settings.models.threads)
    with noting_faults():
        bundle = open_bundle(settings.models.bundle)
        if "rgb" in cameras:
            with noting_faults():
                models.finders["rgb"] = Detector(bundle, backend, settings.rgb.min_score)
                models.confirm_scores["rgb"] = bundle.manifest.detector.confirm_score
        if "rgb" in cameras and settings.gate.enabled:
            with noting_faults():
                models.gate = Gate(bundle, backend, settings.gate.threshold)
        if "thermal" in cameras:
            mopup = settings.profile == "mopup"
            models.finders["thermal"] = ThermalFinder(bundle, backend, settings.thermal, mopup)
    models.backend = backend.name if models.finders else models.backend
    return models
