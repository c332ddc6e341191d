"""The detector's data, in the forms that Ultralytics' trainer takes."""

import json
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import Dataset

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.composites import composites
from emberhawk_models.datasets.labels import label_text
from emberhawk_models.datasets.stills import Still, boxed, unboxed
from emberhawk_models.detector.collage import Collage
from emberhawk_models.detector.model import LABELS
from emberhawk_models.parallel import rank
from emberhawk_models.run import Run
from emberhawk_models.teacher.lessons import IMITATED, taught, training_pictures

CUT, LAST_CUT = 0.4, 0.15  # the chance of a cut each way; the last epochs see whole pictures more


def training_stills(run: Run, pasted: int) -> list[Still]:
    """A burning picture without boxes is left out: it would teach that its fire is background."""
    ground, rest = training_pictures(run.data)
    if not any(still.burning for still in ground):
        raise InputError(f"{run.data / 'boxes' / 'images' / 'train'}: no pictures with boxes")
    aerial = composites(ground, unboxed(run.data, "aerial/clear", "train"), pasted, run.seed)
    stills = taught(ground + rest, run.teacher) + aerial
    return [still for still in stills if len(still.boxes) or not still.burning]


class Collages(Dataset[dict[str, Array]]):
    def __init__(self, stills: list[Still], size: int) -> None:
        self.stills, self.size = [still.for_input(size) for still in stills], size
        self.mosaic = True  # Ultralytics clears it for the last epochs

    def __len__(self) -> int:
        return len(self.stills)

    def __getitem__(self, index: int) -> dict[str, Array]:
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        collage = self.collage(index, rng)
        image = cv2.cvtColor(collage.pixels(rng), cv2.COLOR_BGR2RGB).transpose(2, 0, 1)
        hints = {"features": collage.features(IMITATED), "presence": collage.presence()}
        return {"img": image, "boxes": collage.boxes(), **hints}

    def collage(self, index: int, rng: Generator) -> Collage:
        cut = CUT if self.mosaic else LAST_CUT
        return Collage.of(self.stills[index], self.stills, self.size, cut, rng)

    @staticmethod
    def collate_fn(samples: list[dict[str, Array]]) -> dict[str, Any]:
        batch = {key: np.stack([s[key] for s in samples]) for key in samples[0].keys() - {"boxes"}}
        boxes = np.concatenate([sample["boxes"] for sample in samples])
        owners = np.arange(len(samples), dtype=np.float32).repeat(
            [len(s["boxes"]) for s in samples]
        )
        batch |= {"batch_idx": owners, "cls": boxes[:, :1], "bboxes": boxes[:, 1:]}
        return {key: torch.from_numpy(value) for key, value in batch.items()}


def write_checks(data: Path, folder: Path, size: int) -> Path:
    """Copies `val`, as it is now, to where Ultralytics may write its cache."""
    if not (checks := boxed(data, "val")):
        raise InputError(f"{data / 'boxes' / 'images' / 'val'}: no pictures")
    description = folder / "data.yaml"
    if not rank():
        shutil.rmtree(folder, ignore_errors=True)
        for part in ("images", "labels"):
            (folder / part).mkdir(parents=True)
        for still in checks:
            packed = cv2.imencode(".jpg", still.for_input(size).pixels)[1]
            packed.tofile(folder / "images" / f"{still.name}.jpg")
            (folder / "labels" / f"{still.name}.txt").write_text(label_text(still.boxes))
        description.write_text(json.dumps({"train": "images", "val": "images", "names": LABELS}))
    return description
