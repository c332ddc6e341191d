"""The gate's networks: MobileNetV2 features, a GRU, and the policy that paces them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision.models import mobilenet_v2

# Multiply-adds of the backbone at each size, as papers count.
GFLOPS = {224: 0.299, 168: 0.188, 140: 0.129, 112: 0.081, 84: 0.050}
FEATURES = 1280
STATE = 512


@dataclass(frozen=True)
class Pacing:
    """The policy's actions, and its station points in clip mode.

    A clip's last frame has `last_weight` in the blend, or a weight drawn with `mixup_alpha`.
    """

    frames: tuple[int, ...] = (1, 3, 5, 7)
    sizes: tuple[int, ...] = (224, 168, 112, 84)
    stations: int = 2
    last_weight: float = 1.0
    mixup_alpha: float | None = None


PACING = Pacing()  # the one that flies


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = mobilenet_v2().features

    def forward(self, image: Tensor) -> Tensor:
        return self.pool(self.cells(image))

    def cells(self, image: Tensor) -> Tensor:
        cells: Tensor = self.features(image * 4 - 2)
        return cells

    @staticmethod
    def pool(cells: Tensor) -> Tensor:
        """The maximum keeps a fire that fills one cell; the mean alone would drown it."""
        return (cells.amax((2, 3)) + cells.mean((2, 3))) / 4


class Memory(nn.Module):
    """The GRU, with a classifier for each mode: fire now, and fire anywhere in the clip."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRUCell(FEATURES, STATE)
        self.now = nn.Linear(STATE, 1)
        self.ever = nn.Linear(STATE, 1)


class Policy(nn.Module):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(7, STATE + FEATURES)  # no group straddles state and station
        self.choose = nn.Linear(STATE + FEATURES, actions)

    def forward(self, state: Tensor, station: Tensor) -> Tensor:
        logits: Tensor = self.choose(self.norm(torch.cat([state, station], 1)))
        return logits


class Gate(nn.Module):
    def __init__(self, pacing: Pacing = PACING) -> None:
        super().__init__()
        self.pacing = pacing
        self.backbone = Backbone()
        self.memory = Memory()
        self.policy = Policy(len(pacing.frames))

    def forward(self, features: Tensor, state: Tensor, station: Tensor) -> tuple[Tensor, ...]:
        """One step of stream mode: the score, the next state, and the next action's logits."""
        state = self.memory.gru(features, state)
        return self.memory.now(state).sigmoid(), state, self.policy(state, station)
