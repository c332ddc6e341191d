"""Mixed precision on a CPU, which Ultralytics leaves out."""

import torch
from torch import Tensor


def has_bfloat16() -> bool:
    """Whether the processor has the instructions: emulated, it is slower than FP32."""
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def in_bfloat16(like: Tensor) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16() and like.is_cpu)
