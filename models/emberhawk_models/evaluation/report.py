"""All the figures of a bundle on one split."""

from pathlib import Path

from rich.console import Console
from rich.progress import track

from emberhawk.runtime.bundle import open_bundle
from emberhawk_models.evaluation.detector import evaluate_detector
from emberhawk_models.evaluation.gate import evaluate_gate
from emberhawk_models.evaluation.scores import Figures
from emberhawk_models.evaluation.stream import evaluate_stream
from emberhawk_models.evaluation.thermal import evaluate_thermal
from emberhawk_models.evaluation.videos import evaluate_videos

PARTS = {
    "detector": evaluate_detector,
    "videos": evaluate_videos,
    "gate": evaluate_gate,
    "stream": evaluate_stream,
    "thermal": evaluate_thermal,
}


def report(
    data: Path, split: str, folder: Path | None, only: str | None, out: Path | None
) -> Figures:
    bundle = open_bundle(folder)
    names = track(
        [only] if only else list(PARTS), "measuring", console=Console(stderr=True), transient=True
    )
    return {name: PARTS[name](data, split, bundle, out) for name in names}
