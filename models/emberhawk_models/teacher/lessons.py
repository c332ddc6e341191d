"""What a teacher leaves in its folder, and how a smaller model learns from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.stills import Still, boxed, read_boxes, unboxed, video_frames

FEATURES, LABELS = "features", "model-labelled"
FRAMES_PER_CLIP = 24
IMITATED = 64  # the strongest of the teacher's features


def training_pictures(data: Path) -> tuple[list[Still], list[Still]]:
    """Those from the ground with people's boxes, and those that are only known to burn or not."""
    kinds = ("scenes", "aerial/fire", "aerial/clear")
    rest = [still for kind in kinds for still in unboxed(data, kind, "train")]
    return boxed(data, "train"), rest + video_frames(data, "train", FRAMES_PER_CLIP)


def taught(stills: list[Still], folder: Path | None) -> list[Still]:
    """With the teacher's features, and its boxes where a burning picture had none."""
    if folder is None:
        return stills
    if not (folder / FEATURES).is_dir():
        raise InputError(f"--teacher {folder}: not a folder that `emberhawk-train teacher` wrote")
    return [_taught(still, folder) for still in stills]


def _taught(still: Still, folder: Path) -> Still:
    if (features := folder / FEATURES / f"{still.name}.npy").exists():
        still = replace(still, features=features)
    if still.burning and not len(still.boxes):
        return replace(still, boxes=read_boxes(folder / LABELS / f"{still.name}.txt"))
    return still


def read_features(path: Path, channels: int = IMITATED) -> Array:
    features: Array = np.load(path)[..., :channels].astype(np.float32)
    return features


class Imitator(nn.Module):
    """Guesses the teacher's features from a pupil's. It is dropped when training ends."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.guess = nn.Sequential(nn.Linear(channels, 256), nn.SiLU(), nn.Linear(256, IMITATED))

    def forward(self, cells: Tensor, wanted: Tensor) -> Tensor:
        """One less the cosine, over the cells where the teacher's are not zero."""
        guessed, wanted = self.guess(cells.movedim(1, 3)).float(), wanted.movedim(1, 3)
        known = wanted.any(3)
        misses = 1 - nn.functional.cosine_similarity(guessed, wanted, 3)
        return (misses * known).sum() / known.sum().clamp(min=1)
