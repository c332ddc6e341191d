"""YOLOv8 with an attention block after each C2f block of the neck."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel

from emberhawk_models.detector.attention import BLOCKS
from emberhawk_models.detector.presence import presence_loss
from emberhawk_models.precision import in_bfloat16
from emberhawk_models.recipes import Attention, Scale
from emberhawk_models.teacher.lessons import Imitator
from emberhawk_models.weights import load_weights, read_weights

LABELS = ("fire", "smoke")
STRIDE = 32
JOINED = 11  # the layer that joins the backbone's last two levels, at a stride of 16
IMITATION_WEIGHT = 8.0
# What tells the variants apart in a file of weights.
STEM_WIDTHS: dict[int, Scale] = {16: "n", 32: "s", 48: "m"}
OWN_WEIGHTS: dict[str, Attention] = {"conv": "eca", "gain": "sa", "branch": "rescbam"}


class Detector(DetectionModel):
    model: Any
    presence_weight = 0.0

    def loss(self, batch: dict[str, Any], preds: Any = None) -> Any:
        """The loss itself stays in FP32: bfloat16 is too coarse for box edges."""
        imitation = batch["img"].new_zeros((), dtype=torch.float32)
        if preds is None:
            with in_bfloat16(batch["img"]):
                preds, imitation = self._predict_and_imitate(batch)
            preds |= {name: preds[name].float() for name in ("boxes", "scores")}
            preds["feats"] = [level.detach().float() for level in preds["feats"]]
        parts, named = DetectionModel.loss(self, batch, preds)
        presence = _presence(batch, preds)
        own = torch.stack([IMITATION_WEIGHT * imitation, self.presence_weight * presence])
        named |= {"imitation": imitation.detach(), "presence": presence.detach()}
        return torch.cat([parts, len(batch["img"]) * own]), named

    def _predict_and_imitate(self, batch: dict[str, Any]) -> tuple[Any, Tensor]:
        if not hasattr(self, "imitator"):
            return self.predict(batch["img"]), batch["img"].new_zeros(())
        seen: list[Tensor] = []
        with self.model[JOINED].register_forward_hook(lambda *call: seen.append(call[2])):
            preds = self.predict(batch["img"])
        return preds, self.imitator(seen[0], batch["features"])

    def add_imitator(self) -> None:
        self.imitator = Imitator(self.model[JOINED + 1].cv1.conv.in_channels)


def _presence(batch: dict[str, Any], preds: Any) -> Tensor:
    if "presence" not in batch:  # only training collages have it
        return torch.zeros((), device=batch["img"].device)
    grids = [level.shape[2:] for level in preds["feats"]]
    return presence_loss(preds["scores"], grids, batch["presence"]) / len(batch["img"])


def _attend(block: nn.Module, _: object, output: Tensor) -> Tensor:
    attended: Tensor = block.get_submodule("attention")(output)
    return attended


def build_detector(scale: Scale = "n", attention: Attention = "eca") -> Any:
    """The attention hangs on each block, so layer numbers stay and plain YOLOv8 weights load."""
    model: Any = Detector(f"yolov8{scale}.yaml", nc=len(LABELS), verbose=False)
    model.names = dict(enumerate(LABELS))
    for block in model.model[len(model.yaml["backbone"]) :]:
        if isinstance(block, C2f):
            block.attention = BLOCKS[attention](block.cv2.conv.out_channels)
            block.register_forward_hook(_attend)
    return model


def load_detector(path: Path) -> Any:
    """Whichever variant the file holds."""
    tensors = read_weights(path)
    scale = STEM_WIDTHS.get(len(tensors.get("model.0.conv.weight", ())), "n")
    parts = {name.split(".")[3] for name in tensors if ".attention." in name}
    attention: Attention = next((OWN_WEIGHTS[p] for p in OWN_WEIGHTS if p in parts), "plain")
    return load_weights(build_detector(scale, attention), path)
