"""Muon for the inner convolutions and AdamW for the rest, as one optimiser.

PyTorch's own Muon takes only 2-D weights and uses bfloat16 even where the CPU emulates it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from emberhawk_models.precision import in_bfloat16

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., 2024
SQUARES_DECAY = 0.99
UPDATE_RMS = 0.2  # about that of AdamW, so that one learning rate suits both
# Heads and stems are too narrow to orthogonalise, and the GRU too wide to do it cheaply.
RANKS = range(16, 385)


def orthogonalise(matrix: Tensor) -> Tensor:
    tall = matrix.shape[0] > matrix.shape[1]
    x: Tensor = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    a, b, c = NEWTON_SCHULZ
    with in_bfloat16(x):
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.T if tall else x).to(matrix.dtype)


class Muon(torch.optim.Optimizer):
    def __init__(self, model: nn.Module, lr: float, weight_decay: float = 0.05) -> None:
        learnt = [p for p in model.parameters() if p.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in learnt if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in learnt if p.ndim <= 1], "weight_decay": 0.0},
        ]
        super().__init__(groups, {"lr": lr, "beta": 0.9})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(self._update(weight, weight.grad, group["beta"]), alpha=group["lr"])

    def _update(self, weight: Tensor, grad: Tensor, beta: float) -> Tensor:
        state = self.state[weight]
        mean: Tensor = state.setdefault("exp_avg", torch.zeros_like(weight)).lerp_(grad, 1 - beta)
        if weight.ndim > 1 and min(len(weight), weight[0].numel()) in RANKS:
            matrix = grad.lerp(mean, beta).flatten(1)
            scale: float = UPDATE_RMS * max(matrix.shape) ** 0.5
            return orthogonalise(matrix).reshape(weight.shape) * scale
        step = state["step"] = state.get("step", 0) + 1
        squares = state.setdefault("exp_avg_sq", torch.zeros_like(weight))
        squares.lerp_(grad.square(), 1 - SQUARES_DECAY)
        spread: Tensor = (squares / (1 - SQUARES_DECAY**step)).sqrt() + 1e-8
        unbiased: Tensor = mean / (1 - beta**step)
        return unbiased / spread
