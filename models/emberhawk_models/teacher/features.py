"""DINOv2's view of each picture, computed once and kept as a small map of features."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import Dinov2Model

from emberhawk.errors import InputError
from emberhawk.perception.tensors import to_tensor
from emberhawk_models.datasets.stills import Still
from emberhawk_models.precision import has_bfloat16
from emberhawk_models.teacher.lessons import filed_as

BATCH = 8
WAVES = 5
CELLS = 20  # along a picture's longer side
CHANNELS = 128
SAMPLED_PICTURES = 160
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


def open_teacher(name: str, device: str) -> Any:
    try:
        model: Any = Dinov2Model.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise InputError(f"--model {name}: {' '.join(str(error).split())}") from None
    halved = device == "cpu" and has_bfloat16()
    return model.eval().to(device, torch.bfloat16 if halved else torch.float32)


def write_features(teacher: Any, stills: list[Still], folder: Path) -> None:
    """Skips the pictures that have theirs."""
    folder.mkdir(parents=True, exist_ok=True)
    basis = _basis(teacher, stills, folder.with_name("basis.safetensors"))
    missing = [still for still in stills if not (folder / f"{filed_as(still)}.npy").exists()]
    seen = track(_look(teacher, missing), "features", len(missing), console=Console(stderr=True))
    for still, cells in seen:
        with (draft := folder / f"{filed_as(still)}.tmp").open("wb") as file:
            np.save(file, ((cells - basis["mean"]) @ basis["axes"]).half().numpy())
        draft.replace(draft.with_suffix(".npy"))


def _look(teacher: Any, stills: list[Still]) -> Iterator[tuple[Still, Tensor]]:
    """Pictures of one shape go together, so the order is not that of `stills`."""
    waiting: dict[tuple[int, ...], list[Still]] = {}
    for still in stills:
        sides = still.pixels.shape[1::-1]
        grid = tuple(max(round(CELLS * side / max(sides)), 1) for side in sides)
        waiting.setdefault(grid, []).append(still)
        if len(waiting[grid]) == BATCH:
            yield from _look_at_batch(teacher, waiting.pop(grid), *grid)
    for grid, batch in waiting.items():
        yield from _look_at_batch(teacher, batch, *grid)


@torch.no_grad()
def _look_at_batch(
    teacher: Any, stills: list[Still], columns: int, rows: int
) -> list[tuple[Still, Tensor]]:
    """Rows, columns and features: the last layer's, and an earlier one's, which has more detail."""
    size = columns * teacher.config.patch_size, rows * teacher.config.patch_size
    small = [cv2.resize(still.pixels, size, interpolation=cv2.INTER_AREA) for still in stills]
    images = torch.from_numpy((np.stack([to_tensor(each) for each in small]) - MEAN) / SPREAD)
    layers = teacher(images.to(teacher.device), output_hidden_states=True).hidden_states
    tokens = torch.cat([teacher.layernorm(layers[at]) for at in (-1, len(layers) * 3 // 4)], 2)
    maps = tokens[:, 1:].reshape(len(stills), rows, columns, -1).float().cpu()
    return list(zip(stills, maps, strict=True))


def _basis(teacher: Any, stills: list[Still], path: Path) -> dict[str, Tensor]:
    if not path.exists():
        sample = stills[:: max(len(stills) // SAMPLED_PICTURES, 1)]
        save_file(
            main_axes([cells for _, cells in _look(teacher, sample)]),
            draft := path.with_suffix(".tmp"),
        )
        draft.replace(path)
    return load_file(path)


def main_axes(maps: list[Tensor]) -> dict[str, Tensor]:
    """Strongest first, and scaled to a mean variance of 1.

    The strongest of all say only where in the picture a cell lies. Those are left out, since a
    pupil sees crops.
    """
    cells = torch.cat([each.flatten(0, 1) for each in maps])
    mean, places = cells.mean(0), torch.cat([_waves(*each.shape[:2]) for each in maps])
    positional = torch.linalg.qr((cells - mean).T @ places).Q
    variances, axes = torch.linalg.eigh((cells - cells @ positional @ positional.T).T.cov())
    axes = axes.flip(1)[:, :CHANNELS] / variances[-CHANNELS:].mean().sqrt()
    return {"mean": mean, "axes": axes.contiguous()}


def _waves(rows: int, columns: int) -> Tensor:
    """For each cell, the slowest cosines down and across the picture."""
    places = torch.cartesian_prod(*((torch.arange(n) + 0.5) / n for n in (rows, columns)))
    return (torch.pi * places[..., None] * torch.arange(1, WAVES + 1)).cos().flatten(1)
