"""The manifest of a new bundle, which keeps the thresholds of the bundle that it is based on."""

from collections.abc import Collection
from pathlib import Path

from emberhawk.runtime.bundle import (
    FORMAT,
    BatchGraph,
    Manifest,
    Sensitivity,
    TrainingData,
    VerifierSpec,
)
from emberhawk_models.thermal.train import load_thermal
from emberhawk_models.verifier.model import SIZE

BATCH = BatchGraph(graph="detector-8.onnx", size=8)
# For a verifier that the base has no thresholds for.
UNTUNED_VERIFIER = VerifierSpec(
    graph="verifier.onnx",
    cpu_graph="verifier-int8.onnx",
    weights="verifier.safetensors",
    size=SIZE,
    detector_weight=0.25,
    min_score=0.5,
    confirm_score={"fire": 0.9, "smoke": 0.95},
    still_confirm_score=0.999,
    changing_confirm_score=0.7,
)


def new_manifest(
    base: Manifest,
    checkpoints: dict[str, Path],
    retrained: Collection[str],
    size: tuple[int, int],
    training_data: TrainingData,
) -> Manifest:
    """`size` is the detector's width and height."""
    width, height = size
    detector = base.detector.model_copy(update={"width": width, "height": height, "batch": BATCH})
    channels = load_thermal(checkpoints["thermal"]).finder.channels
    resized = size != (base.detector.width, base.detector.height)
    changed = {*retrained, "detector"} if resized else set(retrained)
    return base.model_copy(
        update={
            "format": FORMAT,
            "detector": detector,
            "verifier": (base.verifier or UNTUNED_VERIFIER) if "verifier" in checkpoints else None,
            "thermal": base.thermal.model_copy(update={"channels": channels}),
            "sensitivity": _still_true(base.sensitivity, changed),
            "training_data": training_data,
        }
    )


def _still_true(curves: Sensitivity, changed: set[str]) -> Sensitivity:
    """A curve holds only for the weights that it was measured with."""
    if changed & {"detector", "verifier"}:
        curves = curves.model_copy(update={"rgb": []})
    return Sensitivity(rgb=curves.rgb) if "thermal" in changed else curves
