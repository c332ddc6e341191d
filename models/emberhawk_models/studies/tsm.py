"""ResNet18 with the Temporal Shift Module, which judges a selection of frames."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.resnet import BasicBlock

from emberhawk_models.precision import in_bfloat16
from emberhawk_models.run import Start
from emberhawk_models.weights import load_imagenet, load_weights

SHIFTED = 8  # one channel in this many moves a frame earlier, and as many a frame later


def shift(x: Tensor, frames: int) -> Tensor:
    """`x` holds the frames of one clip after another. Nothing crosses between clips."""
    clips, part = x.view(-1, frames, *x.shape[1:]), x.shape[1] // SHIFTED
    moved = torch.zeros_like(clips)
    moved[:, :-1, :part] = clips[:, 1:, :part]
    moved[:, 1:, part : 2 * part] = clips[:, :-1, part : 2 * part]
    moved[:, :, 2 * part :] = clips[:, :, 2 * part :]
    return moved.flatten(0, 1)


class Tsm(nn.Module):
    def __init__(self, frames: int, init: Start | None = None) -> None:
        super().__init__()
        self.resnet = resnet18()
        if isinstance(init, Path):
            load_weights(self.resnet, init)
        elif init:
            load_imagenet(self.resnet, "resnet18.a1_in1k")
        self.resnet.fc = nn.Linear(self.resnet.fc.in_features, 1)
        for block in self.resnet.modules():
            if isinstance(block, BasicBlock):  # only the residual branch is shifted
                block.conv1.register_forward_pre_hook(lambda _, inputs: shift(inputs[0], frames))

    def forward(self, clips: Tensor) -> Tensor:
        """Clip, frame, height, width and colour in bytes, to a logit for each clip."""
        images = clips.flatten(0, 1).permute(0, 3, 1, 2) / 64 - 2
        with in_bfloat16(images):
            logits: Tensor = self.resnet(images)
        return logits.float().view(len(clips), -1).mean(1)
