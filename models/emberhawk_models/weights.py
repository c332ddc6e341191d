"""Weights as safetensors files, the same in a run and in a bundle."""

from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torchvision.models import get_model_weights

from emberhawk.errors import InputError

Model = TypeVar("Model", bound=nn.Module)


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: {error}") from None


def load_weights(model: Model, path: Path) -> Model:
    try:
        model.load_state_dict(read_weights(path))
    except RuntimeError:
        raise InputError(f"{path}: these are the weights of another model") from None
    return model


def imagenet_weights(name: str) -> dict[str, Tensor]:
    """Torchvision downloads them once."""
    try:
        weights: dict[str, Tensor] = get_model_weights(name).DEFAULT.get_state_dict(check_hash=True)
    except OSError as error:
        raise InputError(f"--init imagenet: could not download the weights: {error}") from None
    return weights


def save_weights(model: nn.Module, path: Path, dtype: torch.dtype = torch.float32) -> None:
    tensors = {
        name: tensor.to("cpu", dtype if tensor.is_floating_point() else None).contiguous()
        for name, tensor in model.state_dict().items()
    }
    draft = path.with_suffix(".tmp")
    draft.write_bytes(save(tensors))
    draft.replace(path)
