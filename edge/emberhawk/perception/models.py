"""The models that a set of cameras needs, loaded and ready."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from emberhawk.board import jetson_release
from emberhawk.errors import InputError
from emberhawk.frames import Array, Camera
from emberhawk.messages import Sighting
from emberhawk.perception.gate import Gate
from emberhawk.perception.rgb import RgbFinder
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.runtime.backend import Backend, BackendError, EngineMissing, Network, NotInstalled
from emberhawk.runtime.bundle import Bundle, Curve, Sensitivity, open_bundle
from emberhawk.runtime.choice import CPU, candidates, open_backend
from emberhawk.settings import Settings
from emberhawk.settings.cameras import ThermalSettings
from emberhawk.settings.perception import BackendName
from emberhawk.settings.policy import Policy

log = logging.getLogger(__name__)

Finder = Callable[[Array], list[Sighting]]


@dataclass
class Models:
    """The loaded models of a rig, by camera, and the scores by which they are judged."""

    backend: str = "none"
    finders: dict[Camera, Finder] = field(default_factory=dict)
    gates: dict[Camera, Gate] = field(default_factory=dict)
    # By camera and label, the score that a track must hold to be a fire.
    confirm_scores: dict[Camera, dict[str, float]] = field(default_factory=dict)
    flagged_confirm_score: float = 1
    sensitivity: Sensitivity = field(default_factory=Sensitivity)
    # Why a model is missing, and why each faster back end does not run.
    faults: list[str] = field(default_factory=list)
    passed_over: dict[BackendName, BackendError] = field(default_factory=dict)

    def curve(self, camera: Camera) -> Curve:
        """The chance of finding a fire by its width, in frames like the last that was examined."""
        finder = self.finders[camera]
        if not isinstance(finder, ThermalFinder):
            return self.sensitivity.rgb
        if finder.has_degrees:
            return self.sensitivity.thermal_with_degrees
        return self.sensitivity.thermal_without_degrees

    def needed_to_confirm(self, camera: Camera) -> dict[str, float]:
        """The score that a track must hold, by label.

        A flagging gate is a second opinion, so less will do. A silent one vetoes nothing.
        """
        gate = self.gates.get(camera)
        most = self.flagged_confirm_score if gate and gate.flagged else 1
        usual = self.confirm_scores.get(camera, {})
        return {label: min(score, most) for label, score in usual.items()}


class _SharingBackend:
    """A back end that loads each graph once, however many cameras use it."""

    def __init__(self, backend: Backend) -> None:
        self.name = backend.name
        self._backend = backend
        self._networks: dict[str, Network] = {}

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        if graph not in self._networks:
            self._networks[graph] = self._backend.load(bundle, graph, weights)
        return self._networks[graph]

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        self._backend.build(bundle, graph, weights)


def load_models(settings: Settings, cameras: Collection[Camera]) -> Models:
    """Load all that the cameras need, or raise InputError. It is for a person at a terminal."""
    models = best_models(settings, cameras)
    for fault in models.faults:
        raise InputError(fault)
    for name, error in models.passed_over.items():
        remedy = "; run build-engines" if isinstance(error, EngineMissing) else ""
        cause = f"{name}: {error}{remedy}"
        if name == settings.models.backend:
            raise InputError(cause)
        log.warning("on %s, not on %s", models.backend, cause)
    return models


def best_models(
    settings: Settings,
    cameras: Collection[Camera],
    failed: Mapping[BackendName, BackendError] | None = None,
) -> Models:
    """Load as many as will, on the fastest back end that works and has not `failed`."""
    try:
        bundle = open_bundle(settings.models.bundle)
    except InputError as error:
        return Models(faults=[str(error)])
    errors = dict(failed or {})
    for name in candidates(settings.models):
        try:
            if name == CPU or name not in errors:
                backend = _SharingBackend(open_backend(name, settings.models))
                models = _load(settings, cameras, bundle, backend)
                break
        except BackendError as error:
            errors[name] = error.with_traceback(None)  # its frames would keep the GPU's memory
    # Under auto nobody misses what was never installed, unless that leaves a Jetson on its CPU.
    wanted = settings.models.backend
    if wanted == "auto" and name == CPU and jetson_release():
        wanted = "tensorrt"
    models.passed_over = {
        name: error
        for name, error in errors.items()
        if name == wanted or not isinstance(error, NotInstalled)
    }
    return models


def _load(
    settings: Settings, cameras: Collection[Camera], bundle: Bundle, backend: Backend
) -> Models:
    models = Models(sensitivity=bundle.manifest.sensitivity)

    @contextmanager
    def doing_without() -> Iterator[None]:
        """A model that is unusable is left out. A GPU's fault is left to the next back end."""
        try:
            yield
        except InputError as error:
            if isinstance(error, BackendError) and backend.name != CPU:
                raise
            if str(error) not in models.faults:
                models.faults.append(str(error))

    for camera in cameras:
        own = settings.camera(camera)
        if isinstance(own, ThermalSettings):
            with doing_without():
                models.finders[camera] = ThermalFinder(bundle, backend, own, Policy.of(settings))
            continue
        with doing_without():
            finder = RgbFinder(bundle, backend, own.min_score, on_gpu=backend.name != CPU)
            models.finders[camera] = finder
            models.confirm_scores[camera] = finder.thresholds.confirm_score
            models.flagged_confirm_score = finder.thresholds.flagged_confirm_score
        if settings.gate.enabled:
            with doing_without():
                models.gates[camera] = Gate(bundle, backend, settings.gate.threshold)
    if models.finders:
        models.backend = backend.name
    return models
