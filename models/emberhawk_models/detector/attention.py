"""The attention blocks of the neck. Each starts as the identity, so plain weights carry over."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import instance_norm
from ultralytics.nn.modules import CBAM, Conv

SA_GROUPS = 8


class Eca(nn.Module):
    """Efficient Channel Attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.conv(x.mean((2, 3), keepdim=True).flatten(1).unsqueeze(1))
        return x * (2 * logits.sigmoid()).transpose(1, 2).unsqueeze(3)


class ShuffleAttention(nn.Module):
    """Half of each group of channels is weighed by its mean, and half pixel by pixel.

    The closing shuffle is left out: only dense convolutions follow, and they absorb any order.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.zeros(channels // SA_GROUPS))
        self.bias = nn.Parameter(torch.zeros(channels // SA_GROUPS))

    def forward(self, x: Tensor) -> Tensor:
        groups = x.reshape(-1, len(self.gain), *x.shape[2:])
        by_channel, by_pixel = groups.chunk(2, 1)
        means = by_channel.mean((2, 3), keepdim=True).expand_as(by_channel)
        cues = torch.cat([means, instance_norm(by_pixel)], 1)
        logits = cues * self.gain[:, None, None] + self.bias[:, None, None]
        return (groups * 2 * logits.sigmoid()).reshape(x.shape)


class ResCbam(nn.Module):
    """A residual block at full width, whose branch passes through channel and spatial attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        last = Conv(channels, channels, 1, act=False)
        nn.init.zeros_(last.bn.weight)
        self.branch = nn.Sequential(
            Conv(channels, channels, 1), Conv(channels, channels, 3), last, CBAM(channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        added: Tensor = x + self.branch(x)
        return added


BLOCKS: dict[str, Callable[[int], nn.Module]] = {
    "plain": nn.Identity,
    "eca": Eca,
    "sa": ShuffleAttention,
    "rescbam": ResCbam,
}
