"""Several processes under `torchrun`. In a single process, all of this does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn
from torch.nn.utils import parameters_to_vector


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


@contextmanager
def joined(device: str) -> Iterator[str]:
    """Gives this process's own device."""
    if processes() == 1:
        yield device
        return
    if on_gpu := device.startswith("cuda") and torch.cuda.is_available():
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


@contextmanager
def leader_first() -> Iterator[None]:
    """The first process writes; the others then find it written."""
    if rank():
        distributed.barrier()
    yield
    if distributed.is_initialized() and not rank():
        distributed.barrier()


@torch.no_grad()
def agree(model: nn.Module) -> None:
    """Average the gradients and the running statistics, so that all take the same step."""
    if not distributed.is_initialized():
        return
    tensors = [weight.grad for weight in model.parameters() if weight.grad is not None]
    tensors += [buffer for buffer in model.buffers() if buffer.is_floating_point()]
    total = parameters_to_vector(tensor.contiguous() for tensor in tensors)
    distributed.all_reduce(total)
    for tensor, part in zip(tensors, torch.split(total, [t.numel() for t in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape) / distributed.get_world_size())
