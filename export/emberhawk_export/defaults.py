"""The manifest of a new bundle. Thresholds were chosen on `val` for the weights that ship."""

from emberhawk.runtime.bundle import (
    FORMAT,
    DetectorSpec,
    GateAction,
    GateSpec,
    Manifest,
    ThermalSpec,
    TrainingData,
)
from emberhawk_export.graphs import OPSET
from emberhawk_models.detector.model import LABELS
from emberhawk_models.gate.model import PACING, STATE
from emberhawk_models.gate.streams import RATE_HZ

SHIPPED_DATA = TrainingData(
    terms="For research and evaluation only: some sources are non-commercial or unlicensed.",
    sources=[
        "DFS (Wu, Zhang, Liu, Li): no licence stated",
        "D-Fire (GAIA): CC0",
        "AI For Mankind and HPWREN: CC BY-NC-SA 4.0",
        "FireSentry (Zhou, Wang, Li and others): no licence stated",
        "FLAME-T (Galvan-Hernandez and others): CC BY-NC 4.0",
        "FLAME 3 (Hopkins and others): CC BY-NC 4.0, or no licence stated",
        "HIT-UAV (Suo and others): CC BY 4.0",
        "Aerial surveys, web pictures and video (see docs/models.md): mixed or no licence",
        "DINOv2 (Meta), as a teacher: Apache-2.0",
        "MobileNetV2 (timm), as the gate's start: Apache-2.0, from ImageNet's research-only data",
    ],
)


def new_manifest(height: int, width: int, training_data: TrainingData) -> Manifest:
    actions = [
        GateAction(frames=frames, size=size, graph=f"gate-{size}.onnx")
        for frames, size in zip(PACING.frames, PACING.sizes, strict=True)
    ]
    return Manifest(
        format=FORMAT,
        opset=OPSET,
        detector=DetectorSpec(
            graph="detector.onnx",
            weights="detector.safetensors",
            height=height,
            width=width,
            labels=list(LABELS),
            min_score=0.2,
            overlap=0.5,
            confirm_score={"fire": 0.5, "smoke": 0.5},
            flagged_confirm_score=0.4,
        ),
        gate=GateSpec(
            graph="gate-step.onnx",
            weights="gate.safetensors",
            actions=actions,
            state=STATE,
            rate_hz=RATE_HZ,
            last_weight=PACING.last_weight,
            threshold=0.7,
        ),
        thermal=ThermalSpec(
            graph="thermal.onnx",
            weights="thermal.safetensors",
            batch=16,
            min_score=0.9,
            join_score=0.15,
        ),
        training_data=training_data,
        self_test="self-test.npz",
        sha256={},
    )
