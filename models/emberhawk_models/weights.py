"""Weights as safetensors files, the same in a run and in a bundle."""

from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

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


def load_imagenet(model: nn.Module, name: str) -> None:
    """Downloads them once. timm names its layers otherwise than torchvision, in the same order."""
    import timm

    try:
        theirs = timm.create_model(name, pretrained=True).state_dict()
    except OSError as error:
        raise InputError(f"--init imagenet: could not download timm/{name}: {error}") from None
    model.load_state_dict(dict(zip(model.state_dict(), theirs.values(), strict=False)))


def save_weights(model: nn.Module, path: Path, dtype: torch.dtype = torch.float32) -> None:
    tensors = {
        name: tensor.to("cpu", dtype if tensor.is_floating_point() else None).contiguous()
        for name, tensor in model.state_dict().items()
    }
    draft = path.with_suffix(".tmp")
    draft.write_bytes(save(tensors))
    draft.replace(path)
