"""A bundle: ONNX graphs, their FP16 weights, and the manifest that says how to feed them."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from emberhawk.errors import InputError

FORMAT = 2
MANIFEST = "manifest.json"
DEFAULT_BUNDLE = Path(__file__).parent.parent / "weights"

Size = Annotated[int, Field(gt=0, le=16_384)]
Score = Annotated[float, Field(ge=0, le=1)]


class BatchGraph(BaseModel):
    """The same network for several pictures at once, which pays on a GPU."""

    graph: str
    size: Size


class DetectorSpec(BaseModel):
    """How to feed the detector, and which of its scores count.

    With a verifier, `min_score` makes a proposal, and the verifier's scores confirm.
    """

    graph: str
    weights: str
    colour: Literal["rgb"] = "rgb"
    height: Size
    width: Size
    labels: list[str]
    min_score: Score
    overlap: Score
    confirm_score: dict[str, Score]
    flagged_confirm_score: Score = 1
    batch: BatchGraph | None = None


class VerifierSpec(BaseModel):
    """How to feed the verifier, and which of its scores count.

    A sighting's log-odds are the verifier's, plus `detector_weight` times its proposal's.
    """

    graph: str
    cpu_graph: str  # the same in INT8
    weights: str
    colour: Literal["rgb"] = "rgb"
    size: Size
    detector_weight: float = Field(ge=0, le=10)
    min_score: Score
    confirm_score: dict[str, Score]
    still_confirm_score: Score = 0  # the least for a thing that does not change against the ground
    changing_confirm_score: Score = 1  # the most for one that does, while the ground does not
    flagged_confirm_score: Score = 1


class GateAction(BaseModel):
    """One choice of the gate's policy: a clip's length, and the size at which it is read."""

    frames: Size
    size: Size
    graph: str


class GateSpec(BaseModel):
    """How to feed the gate, and the score from which it flags."""

    graph: str
    weights: str
    colour: Literal["rgb"] = "rgb"
    actions: list[GateAction] = Field(min_length=1)
    state: Size
    rate_hz: float = Field(gt=0, le=1000)
    threshold: Score


class ThermalSpec(BaseModel):
    """How to feed the thermal classifier, and which of its scores count."""

    graph: str
    weights: str
    batch: Size
    patch: Literal[32] = 32
    min_score: Score
    join_score: Score = 1
    channels: Literal[3, 6] = 3  # with 6, each patch comes with a view four times as wide
    hotspot_score: Score = 1  # without degrees, a peak from here up to min_score is a hotspot


Curve = list[tuple[Annotated[float, Field(gt=0)], Score]]


class Sensitivity(BaseModel):
    """The chance of finding a fire, against its width in the pixels that the model is shown.

    A curve is empty where it was not measured for these weights.
    """

    rgb: Curve = []
    thermal_with_degrees: Curve = []
    thermal_without_degrees: Curve = []


class TrainingData(BaseModel):
    """What the weights were trained on, and the terms that come with it."""

    terms: str
    sources: list[str]


class Versioned(BaseModel):
    """The one field that a manifest of any format has."""

    format: int


class Manifest(Versioned):
    """A bundle's description of its models, with a checksum for each file."""

    opset: int
    detector: DetectorSpec
    verifier: VerifierSpec | None = None  # format 1 has none
    gate: GateSpec
    thermal: ThermalSpec
    sensitivity: Sensitivity = Sensitivity()
    training_data: TrainingData
    self_test: str
    sha256: dict[str, str]

    def graphs(self) -> list[tuple[str, str]]:
        """Each with its weights file."""
        backbones = [(action.graph, self.gate.weights) for action in self.gate.actions]
        specs = (self.detector, self.verifier, self.gate, self.thermal)
        batches = (
            [(self.detector.batch.graph, self.detector.weights)] if self.detector.batch else []
        )
        return [(spec.graph, spec.weights) for spec in specs if spec] + backbones + batches


@dataclass(frozen=True)
class Bundle:
    """An open bundle, which checks each file before it is first used."""

    folder: Path
    manifest: Manifest
    _sound: set[str] = field(default_factory=set)

    def checked(self, name: str) -> Path:
        """A file's path, if it is the one that was exported."""
        path = self.folder / name
        if name not in self._sound:
            if hashlib.sha256(_read(path)).hexdigest() != self.manifest.sha256.get(name):
                raise InputError(f"{path}: fails its checksum")
            self._sound.add(name)
        return path


def open_bundle(folder: str | Path | None = None) -> Bundle:
    path = Path(folder or DEFAULT_BUNDLE) / MANIFEST
    text = _read(path)
    try:
        found = Versioned.model_validate_json(text).format
        if found > FORMAT:
            raise InputError(f"{path}: format {found} is newer than this release reads ({FORMAT})")
        return Bundle(path.parent, Manifest.model_validate_json(text))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "not a manifest"
        raise InputError(f"{path}: {where}: {fault['msg']}") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:  # a name that no file can have
        raise InputError(f"{path}: {error}") from None
