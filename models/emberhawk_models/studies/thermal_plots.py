"""What the thermal classifier looks at: FlameFinder's Figures 3 and 5 to 7."""

from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.manifold import TSNE
from torch import Tensor
from torch.nn.functional import interpolate

from emberhawk.frames import Array
from emberhawk.messages import Sighting
from emberhawk_models.datasets.thermal import CLEAR, FLAME
from emberhawk_models.evaluation.plots import draw_picture, panels
from emberhawk_models.thermal.metric import MetricHead
from emberhawk_models.thermal.model import FlameFinder

NAMES = {CLEAR: "clear", FLAME: "flame"}


def grad_cam(finder: FlameFinder, patches: Tensor) -> Tensor:
    """Where the last stage of the global branch speaks for flame, at the patches' size."""
    kept: list[Tensor] = []
    with finder.encoder[-1].register_forward_hook(lambda *call: kept.append(call[-1])):
        logits = finder.classifier(finder.encode(patches)[0])
    (slope,) = torch.autograd.grad((logits[:, FLAME] - logits[:, CLEAR]).sum(), kept)
    heat = (slope.mean((2, 3), keepdim=True) * kept[0]).sum(1, keepdim=True)[: len(patches)]
    maps: Tensor = interpolate(heat.relu().detach(), patches.shape[2:], mode="bilinear")
    return maps[:, 0]


def draw_grad_cam(
    out: Path, finders: dict[str, FlameFinder], patches: Tensor, labels: Array
) -> None:
    chosen = _sample(labels, 4)
    figure, axes = panels(1 + len(finders), len(chosen), 1.7, 1.9)
    for column, index in zip(axes.T, chosen, strict=True):
        patch = patches[index : index + 1]
        draw_picture(column[0], f"is {NAMES[labels[index]]}", patch[0, 0].numpy())
        for chart, (name, finder) in zip(column[1:], finders.items(), strict=True):
            title = f"{name.partition(',')[0]}: {finder(patch).item():.2f}"
            draw_picture(chart, title, patch[0, 0].numpy())
            chart.imshow(grad_cam(finder, patch)[0], cmap="inferno", alpha=0.5, vmin=0)
    figure.savefig(out / "grad-cam.png")


@torch.no_grad()
def draw_attention(out: Path, metric: MetricHead, embedding: Tensor, labels: Array) -> None:
    figure, axes = panels(len(metric.weights), 1, 9, 2.4)
    weights = metric.attention(embedding[_sample(labels, 16)])
    for chart, name, own in zip(axes.flat, metric.weights, weights, strict=True):
        figure.colorbar(chart.imshow(own, aspect="auto", vmin=0, vmax=1))
        chart.set(title=f"The {name} loss", xlabel="Feature", ylabel="Patch: clear, then flame")
    figure.savefig(out / "attention.png")


def draw_scatter(out: Path, embeddings: dict[str, Tensor], labels: Array) -> None:
    chosen = _sample(labels, 500)
    figure, axes = panels(1, len(embeddings), 5, 4.5)
    for chart, (title, embedding) in zip(axes.flat, embeddings.items(), strict=True):
        mapper = TSNE(perplexity=min(30, len(chosen) - 1), random_state=0)
        points = mapper.fit_transform(embedding[chosen].numpy())
        for (label, name), marker in zip(NAMES.items(), "ox", strict=True):
            chart.scatter(*points[labels[chosen] == label].T, s=10, marker=marker, label=name)
        chart.set(title=title, xticks=[], yticks=[])
        chart.legend()
    figure.savefig(out / "t-sne.png")


def draw_verdicts(path: Path, bgr: Array, heat: Array, found: list[Sighting]) -> None:
    """The two frames must show the same field of view."""
    figure, ((left, right),) = panels(1, 2, 6.4, 5.4)
    draw_picture(left, "Thermal", heat, found)
    draw_picture(right, "The same verdicts on RGB", cv2.resize(bgr, heat.shape[::-1]), found)
    figure.savefig(path)


def _sample(labels: Array, each: int) -> list[int]:
    rng = np.random.default_rng(0)
    return [
        int(i) for kind in NAMES for i in rng.permutation(np.flatnonzero(labels == kind))[:each]
    ]
