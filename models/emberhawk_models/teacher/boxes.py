"""A small detector over the teacher's features, which boxes the pictures that have no boxes."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from ultralytics.cfg import get_cfg
from ultralytics.utils.nms import non_max_suppression

from emberhawk.frames import Array
from emberhawk_models.datasets.stills import Still
from emberhawk_models.detector.collage import CELL
from emberhawk_models.detector.dataset import Collages
from emberhawk_models.detector.model import LABELS, Detector
from emberhawk_models.fitting import fit
from emberhawk_models.recipes import Phase
from emberhawk_models.run import Run
from emberhawk_models.teacher.features import CHANNELS

BATCH = 32
SIZE = 18 * CELL
OVERLAP = 0.45
# As Ultralytics lists layers: input, repeats, kind and arguments.
LAYERS = {
    "nc": len(LABELS),
    "backbone": [
        [-1, 1, "C2f", [96, True]],
        [-1, 1, "Conv", [128, 3, 2]],
        [-1, 1, "C2f", [128, True]],
        [-1, 1, "SPPF", [128, 5]],
    ],
    "head": [
        [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
        [[-1, 0], 1, "Concat", [1]],
        [-1, 1, "C2f", [64]],
        [[6, 3], 1, "Detect", ["nc"]],
    ],
}


def train_boxer(run: Run, stills: list[Still], phase: Phase) -> Any:
    model: Any = Detector(dict(LAYERS), ch=CHANNELS, verbose=False)
    model.stride = model.model[-1].stride = model.stride * CELL
    model.model[-1].bias_init()
    model.args, collages = get_cfg(), Collages(stills, SIZE)

    def losses(_: float, rng: Generator) -> dict[str, Tensor]:
        drawn = [collages.collage(index, rng) for index in rng.integers(len(stills), size=BATCH)]
        samples = [{"img": each.features(CHANNELS), "boxes": each.boxes()} for each in drawn]
        batch = {key: part.to(run.device) for key, part in collages.collate_fn(samples).items()}
        parts, names = model.loss(batch)
        return dict(zip(names, parts / BATCH, strict=True))

    fit(run, "boxer", model.to(run.device, memory_format=torch.channels_last), losses, phase)
    return model.eval()


@torch.no_grad()
def find_boxes(model: Any, features: Array, least: float) -> Array:
    """Rows of class, corners in fractions, and score, best first."""
    cells = (np.array(features.shape[1::-1]) + 1) // 2 * 2
    fitted = cv2.resize(features.astype(np.float32), cells.tolist())
    planes = torch.from_numpy(fitted).permute(2, 0, 1)[None].to(next(model.parameters()).device)
    rows = non_max_suppression(model(planes)[0], least, OVERLAP)[0].cpu().numpy()
    corners = (rows[:, :4] / np.tile(cells * CELL, 2)).clip(0, 1)
    inside = (corners[:, 2:] > corners[:, :2]).all(1)
    found: Array = np.column_stack([rows[:, 5], corners, rows[:, 4]])[inside]
    return found
