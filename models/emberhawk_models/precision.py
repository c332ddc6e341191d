"""Mixed precision on a CPU, which Ultralytics leaves out."""

import torch
from torch import Tensor


def in_bfloat16(like: Tensor) -> torch.autocast:
    """Only where the processor has the instructions: emulated, it is slower than FP32."""
    native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native and like.is_cpu)
