"""Other networks on the thermal classifier's patches: FlameFinder's Table III.

That paper only cites its last three peers, so their sizes and heads here are assumptions. ShRe
Xception is taken as a whole Xception, retrained. The ensemble joins EfficientNet-B5 and
DenseNet-201, and CT-Fire a RegNetY and an EfficientFormerV2, each pair under one linear layer.
"""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.perception.patches import PATCH, WIDE_CHANNELS
from emberhawk_models.datasets.thermal import CLEAR, FLAME
from emberhawk_models.evaluation.scores import Figures, share
from emberhawk_models.recipes import ThermalRecipe
from emberhawk_models.run import Run
from emberhawk_models.studies.spread import standard_error
from emberhawk_models.thermal.samples import held_out_patches, training_patches
from emberhawk_models.thermal.train import ThermalModel, fit_patches

OURS = "flamefinder"
DROPOUT = 0.2
FINE_TUNING = 0.3  # of the recipe's rate, for a pretrained start
FALSE_SHARE = 0.01
MOST_JUDGED = 2500  # patches: the largest peers take 30 ms for each


@dataclass(frozen=True)
class Design:
    """A peer's timm backbones, and the size in pixels at which they see a patch."""

    backbones: tuple[str, ...]
    size: int = PATCH


PEERS = {
    "resnet18": Design(("resnet18.a1_in1k",)),
    "mobilenetv4": Design(("mobilenetv4_conv_small.e2400_r224_in1k",)),
    "vgg19": Design(("vgg19_bn.tv_in1k",)),
    "shre-xception": Design(("legacy_xception.tf_in1k",), 64),
    "ensemble": Design(("efficientnet_b5.sw_in12k_ft_in1k", "densenet201.tv_in1k")),
    "ct-fire": Design(("regnety_016.tv2_in1k", "efficientformerv2_s0.snap_dist_in1k"), 64),
}


class Peer(nn.Module):
    """Backbones side by side, whose pooled features feed one classifier."""

    def __init__(self, design: Design, pretrained: bool = False) -> None:
        super().__init__()
        self.size = design.size
        backbones = [_backbone(name, design.size, pretrained) for name in design.backbones]
        self.backbones = nn.ModuleList(backbones)
        self.dropout = nn.Dropout(DROPOUT)
        self.classifier = nn.Linear(sum(each.num_features for each in backbones), 2)

    def logits(self, patches: Tensor) -> Tensor:
        images = interpolate(patches, self.size, mode="bilinear")
        backbones: Any = self.backbones
        features = [each.forward_features(images).mean((2, 3)) for each in backbones]
        logits: Tensor = self.classifier(self.dropout(torch.cat(features, 1)))
        return logits

    def forward(self, patches: Tensor) -> Tensor:
        """The probability of flame in each patch."""
        return self.logits(patches).softmax(1)[:, FLAME]

    def losses(self, patches: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"class": cross_entropy(self.logits(patches), labels)}


def compare_peers(run: Run, recipe: ThermalRecipe, split: str, names: list[str]) -> Figures:
    """Each is trained on the same batches. With `run.init`, the peers start from ImageNet."""
    for name in names:
        if name not in (OURS, *PEERS):
            raise InputError(f"--peer {name}: choose from {', '.join((OURS, *PEERS))}")
    run.begin(recipe)
    patches, labels = held_out_patches(run.data, split, run.seed)
    judged = np.random.default_rng(run.seed).permutation(len(labels))[:MOST_JUDGED]
    patches, labels = patches[judged], labels[judged]
    train = training_patches(run.data, run.seed)
    rows: Figures = {"patches": len(labels), "flame": int((labels == FLAME).sum())}
    for name in names or (OURS, *PEERS):
        own = replace(run, folder=run.folder / name)
        own.begin(recipe)
        rows[name] = _row(_trained(own, recipe, name, *train), patches, labels)
    return rows


def _trained(
    run: Run, recipe: ThermalRecipe, name: str, patches: Array, labels: Array
) -> nn.Module:
    if name == OURS:
        model = ThermalModel(recipe)
        fit_patches(run, recipe, model, patches, labels)
        return model.finder.cpu().eval()
    if run.init:
        recipe = replace(recipe, phase=replace(recipe.phase, lr=FINE_TUNING * recipe.phase.lr))
    peer = Peer(PEERS[name], pretrained=bool(run.init))
    fit_patches(run, recipe, peer, patches, labels)
    return peer.cpu().eval()


def _backbone(name: str, size: int, pretrained: bool) -> Any:
    options: dict[str, Any] = {"in_chans": WIDE_CHANNELS, "num_classes": 0}
    if name.startswith("efficientformer"):  # its attention is built for one size
        options["img_size"] = size
    try:
        return timm.create_model(name, pretrained, **options)
    except OSError as error:
        raise InputError(f"--imagenet: could not download timm/{name}: {error}") from None


@torch.no_grad()
def _row(model: nn.Module, patches: Array, labels: Array) -> Figures:
    began = time.process_time()
    parts = torch.split(torch.from_numpy(patches), 64)
    scores = torch.cat([model(part.float()) for part in parts]).numpy()
    spent = time.process_time() - began
    right = (scores > 0.5) == labels
    strict = np.quantile(scores[labels == CLEAR], 1 - FALSE_SHARE)
    return {
        "parameters": sum(each.numel() for each in model.parameters()),
        "ms_per_patch": round(1000 * spent / len(labels), 2),
        "accuracy": share(right),
        "accuracy_error": standard_error(right),
        "false_negatives": share(~right[labels == FLAME]),
        "false_negatives_error": standard_error(right[labels == FLAME]),
        "found_at_few_false": share(scores[labels == FLAME] > strict),
    }
