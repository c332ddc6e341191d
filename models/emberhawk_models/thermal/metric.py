"""Deep metric learning: two prototypes, and the attentive centre, triplet and cosine losses."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from emberhawk_models.recipes import THERMAL, ThermalRecipe
from emberhawk_models.thermal.model import EMBEDDING

MARGIN = 2.0
PROTOTYPE_RATE = 10.0  # with the centre loss alone, a moving average over some 100 batches


class MetricHead(nn.Module):
    prototypes: Tensor  # row 0 is no flame, row 1 is flame

    def __init__(self, recipe: ThermalRecipe = THERMAL["default"]) -> None:
        super().__init__()
        self.weights = {"centre": recipe.centre, "triplet": recipe.triplet, "cosine": recipe.cosine}
        self.attentive = recipe.attentive
        self.register_buffer("prototypes", 0.3 * torch.randn(2, EMBEDDING))
        self.attend = nn.Sequential(
            nn.Linear(EMBEDDING, EMBEDDING), nn.ReLU(), nn.Linear(EMBEDDING, 3 * EMBEDDING)
        )

    def attention(self, embedding: Tensor) -> Tensor:
        """A weight for each loss, sample and feature.

        Free weights would lower the centre loss by going to zero. These lie between 0 and 1 and
        always average a half, so they can only move weight from one feature to another.
        """
        logits: Tensor = self.attend(embedding.detach()).unflatten(1, (3, EMBEDDING))
        bounded = logits.tanh().transpose(0, 1) * self.attentive
        return 0.5 + (bounded - bounded.mean(2, keepdim=True)) / 4

    def losses(self, embedding: Tensor, labels: Tensor) -> dict[str, Tensor]:
        centre, triplet, cosine = self.attention(embedding)
        own, other = self.prototypes[labels], self.prototypes[1 - labels]
        alike = normalize(embedding) * (normalize(own) - normalize(other))
        losses = {
            "centre": (centre * (embedding - own) ** 2).sum(1) / 2,
            "triplet": _violation(embedding, own, other, triplet).relu() / 2,
            "cosine": 2 - (cosine * alike).sum(1) / 2,
        }
        return {name: self.weights[name] * loss.mean() for name, loss in losses.items()}

    @torch.no_grad()
    def prototype_gradient(self, embedding: Tensor, labels: Tensor) -> Tensor:
        """The derivative of the summed losses by the prototypes, in closed form."""
        centre, triplet, cosine = self.attention(embedding)
        own, other = self.prototypes[labels], self.prototypes[1 - labels]
        violated = _violation(embedding, own, other, triplet)[:, None] > 0
        triplet = self.weights["triplet"] * triplet * violated
        direction = self.weights["cosine"] * cosine * normalize(embedding) / 2
        pull = (self.weights["centre"] * centre + triplet) * (own - embedding) - _turn(
            direction, own
        )
        push = triplet * (embedding - other) + _turn(direction, other)
        total = torch.zeros_like(self.prototypes).index_add(0, labels, pull)
        return total.index_add(0, 1 - labels, push) / len(labels)

    def move_prototypes(self, embedding: Tensor, labels: Tensor) -> None:
        step = PROTOTYPE_RATE * self.prototype_gradient(embedding, labels)
        self.prototypes = self.prototypes - step

    def nearest(self, embedding: Tensor) -> Tensor:
        return torch.cdist(embedding, self.prototypes).argmin(1)


def _violation(embedding: Tensor, own: Tensor, other: Tensor, attention: Tensor) -> Tensor:
    return (attention * ((embedding - own) ** 2 - (embedding - other) ** 2)).sum(1) + MARGIN


def _turn(direction: Tensor, prototype: Tensor) -> Tensor:
    """The derivative of `direction` dotted with the unit prototype, by the prototype."""
    unit = normalize(prototype)
    length: Tensor = prototype.norm(dim=1, keepdim=True)
    return (direction - (direction * unit).sum(1, keepdim=True) * unit) / length
