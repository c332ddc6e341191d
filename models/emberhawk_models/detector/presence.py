"""A loss on what decides an alarm: the best score in a picture.

YOLO's own loss scores a box by how well it fits. The extent of a forest ablaze is anyone's guess,
so that loss alone leaves the plainest fires with low scores.
"""

import torch
from torch import Tensor
from torch.nn.functional import interpolate, softplus


def presence_loss(scores: Tensor, grids: list[torch.Size], presence: Tensor) -> Tensor:
    """Summed over pieces. `scores` are logits by picture, class and anchor, grid after grid.

    `presence` has a plane for each piece of each picture: see `Collage.presence`.
    """
    signs = torch.cat([interpolate(presence, g, mode="nearest-exact").flatten(2) for g in grids], 2)
    best = torch.where(signs != 0, scores.amax(1, keepdim=True), -torch.inf).amax(2)
    sign = signs.sum(2).sign()
    return softplus(-sign[sign != 0] * best[sign != 0]).sum()
