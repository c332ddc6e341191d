"""What a teacher leaves in its folder, and how a smaller model learns from it."""

import zlib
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


def filed_as(still: Still) -> str:
    """With a checksum, so that a picture never gets what was made for another of its name."""
    picture = still.picture
    content = picture.read_bytes() if isinstance(picture, Path) else picture.tobytes()
    return f"{still.name}-{zlib.crc32(content):08x}"


def taught(stills: list[Still], folder: Path | None) -> list[Still]:
    """With the teacher's features, and its boxes where a burning picture had none."""
    return [_taught(still, folder) for still in stills] if folder else stills


def _taught(still: Still, folder: Path) -> Still:
    name, needs_boxes = filed_as(still), still.burning and not len(still.boxes)
    features, labels = folder / FEATURES / f"{name}.npy", folder / LABELS / f"{name}.txt"
    if not features.exists() or (needs_boxes and not labels.exists()):
        raise InputError(
            f"--teacher {folder}: has nothing for {still.name}; run `emberhawk-train teacher` to"
            " its end on this data, and name the `teacher` folder that it writes"
        )
    boxes = read_boxes(labels) if needs_boxes else still.boxes
    return replace(still, features=features, boxes=boxes)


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
