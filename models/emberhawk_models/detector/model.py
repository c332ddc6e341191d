"""YOLOv8 with Efficient Channel Attention after each C2f block of the neck."""

import math
from typing import Any

from torch import Tensor, nn
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel

from emberhawk_models.precision import in_bfloat16

LABELS = ("fire", "smoke")


class Eca(nn.Module):
    """Starts as the identity: zero weights, and twice the sigmoid."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.conv(x.mean((2, 3), keepdim=True).flatten(1).unsqueeze(1))
        return x * (2 * logits.sigmoid()).transpose(1, 2).unsqueeze(3)


class Detector(DetectionModel):
    def loss(self, batch: dict[str, Any], preds: Any = None) -> Any:
        """The loss itself stays in FP32: bfloat16 is too coarse for box edges."""
        if preds is None:
            with in_bfloat16(batch["img"]):
                preds = self.predict(batch["img"])
            preds |= {name: preds[name].float() for name in ("boxes", "scores")}
            preds["feats"] = [level.detach().float() for level in preds["feats"]]
        return DetectionModel.loss(self, batch, preds)


def _attend(block: nn.Module, _: object, output: Tensor) -> Tensor:
    attended: Tensor = block.get_submodule("attention")(output)
    return attended


def build_detector() -> Any:
    """The attention hangs on each block, so layer numbers stay and plain YOLOv8 weights load."""
    model: Any = Detector("yolov8n.yaml", nc=len(LABELS), verbose=False)
    model.names = dict(enumerate(LABELS))
    for block in model.model[len(model.yaml["backbone"]) :]:
        if isinstance(block, C2f):
            block.attention = Eca(block.cv2.conv.out_channels)
            block.register_forward_hook(_attend)
    return model
