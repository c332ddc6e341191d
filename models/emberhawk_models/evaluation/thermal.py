"""The thermal classifier, beside a plain threshold tuned on `val`."""

from pathlib import Path

import numpy as np
import torch

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk.perception.patches import cells_of
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.runtime.bundle import Bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk.settings import ThermalSettings
from emberhawk_models.datasets import thermal
from emberhawk_models.datasets.thermal import BURNING_LEVEL, BURNING_PIXELS, CLEAR_MARGIN, FLAME
from emberhawk_models.evaluation.scores import Figures, f1, share
from emberhawk_models.thermal.samples import labelled_patches
from emberhawk_models.thermal.train import ThermalModel
from emberhawk_models.weights import load_weights


def evaluate_thermal(data: Path, split: str, bundle: Bundle) -> Figures:
    find = ThermalFinder(bundle, OnnxRuntime(), ThermalSettings())
    truth, predicted, peaks = firesentry_cells(data, split, find)
    val_truth, _, val_peaks = firesentry_cells(data, "val", find)
    level = max(range(256), key=lambda cut: f1(val_peaks >= cut, val_truth))
    city = [frame.heat.values.astype(np.uint8) for frame in thermal.hit_uav(data, split)]
    small = [f for f in thermal.flame_t(data, split) if (f.labels == FLAME).any()]
    found = [
        _boxed(find(f.heat.values.astype(np.uint16)), f.labels)[f.labels == FLAME].any()
        for f in small
    ]
    return {
        "threshold": level,
        "firesentry": {
            "fire_cells": int(truth.sum()),
            "clear_cells": int((~truth).sum()),
            "cell_f1": f1(predicted, truth),
            "threshold_cell_f1": f1(peaks >= level, truth),
            **_patch_figures(data, split, bundle),
        },
        "hit_uav": {
            "frames": len(city),
            "flagged": share([bool(find(frame)) for frame in city]),
            "threshold_flagged": share([frame.max() >= level for frame in city]),
        },
        "flame_t": {"frames": len(small), "found": share(found)},
    }


def firesentry_cells(data: Path, split: str, find: ThermalFinder) -> tuple[Array, Array, Array]:
    """For each cell that is surely fire or clear: which, whether a box touches it, and its peak."""
    rows = [np.zeros((0, 3))]
    for heat, burnt in thermal.firesentry_frames(data, split):
        fire = cells_of(burnt & (heat.values > BURNING_LEVEL)).sum(2) >= BURNING_PIXELS
        clear = ~cells_of(thermal.distance_to(burnt) <= CLEAR_MARGIN).any(2)
        touched = cells_of(_boxed(find(heat.values.astype(np.uint8)), burnt)).any(2)
        rows.append(np.dstack([fire, touched, cells_of(heat.values).max(2)])[fire | clear])
    truth, predicted, peaks = np.concatenate(rows).T
    return truth > 0, predicted > 0, peaks


def _boxed(sightings: list[Sighting], like: Array) -> Array:
    mask = np.zeros(like.shape, bool)
    for sighting in sightings:
        x1, y1, x2, y2 = map(int, sighting.box)
        mask[y1:y2, x1:x2] = True
    return mask


@torch.no_grad()
def _patch_figures(data: Path, split: str, bundle: Bundle) -> Figures:
    """The paper's two ways to predict: by the classifier, and by the nearer prototype."""
    model = load_weights(ThermalModel(), bundle.folder / bundle.manifest.thermal.weights).eval()
    cut = [labelled_patches(frame) for frame in thermal.firesentry(data, split)]
    if not cut:
        return {}
    patches, labels = (np.concatenate(column) for column in zip(*cut, strict=True))
    embedding = model.finder.encode(torch.from_numpy(patches))[0]
    return {
        "patch_f1_by_classifier": f1(model.finder.classifier(embedding).argmax(1).numpy(), labels),
        "patch_f1_by_prototypes": f1(model.metric.nearest(embedding).numpy(), labels),
    }
