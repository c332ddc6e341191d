"""The gate as it flies: the aircraft's stream mode, at the manifest's threshold."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path

import numpy as np

from emberhawk.frames import Frame
from emberhawk.perception.gate import Gate
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk_models.datasets.stills import Still, boxed, unboxed
from emberhawk_models.datasets.video import Clip, clips
from emberhawk_models.evaluation.plots import draw_confusion
from emberhawk_models.evaluation.scores import Figures, flag_shares
from emberhawk_models.gate.streams import WINDOW


def evaluate_stream(data: Path, split: str, bundle: Bundle, out: Path | None) -> Figures:
    fresh, kinds = Gate(bundle, OnnxRuntime()), ("scenes", "aerial/fire", "aerial/clear")
    stills = boxed(data, split) + [still for kind in kinds for still in unboxed(data, kind, split)]
    verdicts = {
        "windows": [row for clip in clips(data, split) for row in _windows(copy(fresh), clip)],
        "pictures": [_first_look(copy(fresh), still) for still in stills],
    }
    if out:
        for name, rows in verdicts.items():
            flagged, burning = np.reshape(rows, (-1, 2)).T
            draw_confusion(
                out / f"stream-{name}-confusion.png", burning, flagged, ["clear", "fire"]
            )
    return {
        name: {"count": len(rows), **flag_shares(*zip(*rows, strict=True))}
        for name, rows in verdicts.items()
        if rows
    }


def _windows(gate: Gate, clip: Clip) -> Iterator[tuple[bool, bool]]:
    """For each, whether any of its frames was flagged, and whether any burns."""
    flagged = False
    for index, pixels in clip.read():
        gate.watch(Frame("rgb", index, index / clip.fps, pixels))
        flagged |= gate.flagged
        if (index + 1) % WINDOW == 0:
            yield flagged, clip.burns_at(index)
            flagged = False


def _first_look(gate: Gate, still: Still) -> tuple[bool, bool]:
    gate.watch(Frame("rgb", 0, 0, still.pixels))
    return gate.flagged, still.burning
