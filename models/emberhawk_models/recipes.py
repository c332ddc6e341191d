"""How each model is trained: our settings, and the papers' own. No PyTorch is needed here."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

Scale = Literal["n", "s", "m"]
Attention = Literal["plain", "eca", "sa", "rescbam"]
Score = Literal["S1", "S2", "S3"]
Preset = Literal["default", "paper"]
Recipe = TypeVar(
    "Recipe",
    "Phase",
    "DetectorRecipe",
    "TeacherRecipe",
    "VerifierRecipe",
    "GateRecipe",
    "ThermalRecipe",
)


@dataclass(frozen=True)
class Phase:
    """The rate falls tenfold at each share in `decays`. With none, it warms up and cools down."""

    steps: int
    lr: float
    optimiser: Literal["muon", "sgd", "adam"] = "muon"
    decays: tuple[float, ...] | None = None
    weight_decay: float = 0.05


@dataclass(frozen=True)
class DetectorRecipe:
    scale: Scale = "n"
    attention: Attention = "eca"
    epochs: int = 60
    hours: float | None = None
    size: int = 320
    batch: int = 24
    optimiser: Literal["muon", "sgd"] = "muon"
    lr: float = 0.003
    last_lr: float = 0.00003
    pasted: int = 1000
    windows: int = 2400  # cut from full-size pictures
    insets: int = 1600  # of whole pictures, made small
    epoch_pictures: int | None = None  # drawn at random; by default, each picture once
    frozen: int = 0
    presence: float = 0.2  # the weight of the loss on each picture's best score


@dataclass(frozen=True)
class TeacherRecipe:
    model: str = "facebook/dinov2-small"
    boxer: Phase = Phase(1000, 0.003)


@dataclass(frozen=True)
class VerifierRecipe:
    """The first `blocks` of the model are kept, and the last `tuned_blocks` of those learn."""

    model: str = "facebook/dinov2-small"
    blocks: int = 8
    tuned_blocks: int = 2
    crops: int = 16_000
    head: Phase = Phase(600, 0.003, "adam", weight_decay=0.003)
    tuning: Phase = Phase(800, 0.0002, "adam", weight_decay=0)
    flight_windows: int = 7000  # of made flights without fire, searched for false proposals
    mistakes: Phase = Phase(500, 0.00012, "adam", weight_decay=0)


@dataclass(frozen=True)
class GateRecipe:
    """`balance` and `cost` weigh the policy's losses for uneven actions and for GFLOPs."""

    backbone: Phase = Phase(4500, 0.003)
    memory: Phase = Phase(500, 0.0003)
    policy: Phase = Phase(500, 0.001)
    flights: int = 1200
    balance: float = 0.1
    cost: float = 1.0

    def shortened(self, stream_steps: int | None, flights: int | None) -> "GateRecipe":
        memory, policy = (adjusted(each, steps=stream_steps) for each in (self.memory, self.policy))
        return adjusted(self, memory=memory, policy=policy, flights=flights)


@dataclass(frozen=True)
class ThermalRecipe:
    """A batch is `clear` and `flame` patches. The last three weigh the metric losses."""

    phase: Phase = Phase(3000, 0.003)
    clear: int = 96
    flame: int = 32
    local: bool = True
    attentive: bool = True
    centre: float = 0.004
    triplet: float = 0.04
    cosine: float = 0.1

    def shortened(self, steps: int | None, batch: int | None = None) -> "ThermalRecipe":
        """Another batch keeps the classes' shares."""
        whole = self.clear + self.flame
        batch = batch or whole
        flame = round(batch * self.flame / whole)
        phase = adjusted(self.phase, steps=steps)
        return replace(self, phase=phase, clear=batch - flame, flame=flame)


# The papers count epochs of FLAME and FLAME 2; these are as many steps. They name an optimiser
# only for the detector.
DETECTOR = {
    "default": DetectorRecipe(),
    "paper": DetectorRecipe(
        "s", "eca", 100, None, 1024, 16, "sgd", 0.01, 0.0001, 0, 0, 0, presence=0
    ),
}
GATE = {
    "default": GateRecipe(),
    "paper": GateRecipe(
        backbone=Phase(123_000, 0.01, "sgd", (0.5, 0.7, 0.9), 0),
        memory=Phase(513, 1.45e-5, "adam", (), 0),
        policy=Phase(513, 0.01, "sgd", (), 0),
        balance=0.3,
        cost=0.1,
    ),
}
THERMAL = {
    "default": ThermalRecipe(),
    "paper": ThermalRecipe(
        Phase(11_750, 0.01, "sgd", (0.5, 0.9), 0), 256, 256, centre=0.01, triplet=0.01, cosine=1e-4
    ),
}
# For the judge of frame selection, whose steps follow from its epochs.
TSM = {"default": Phase(0, 0.0003, "adam", None, 3e-6), "paper": Phase(0, 0.001, "sgd", (), 3e-6)}


def adjusted(recipe: Recipe, **changes: Any) -> Recipe:
    """With the changes that were given."""
    return replace(recipe, **{key: value for key, value in changes.items() if value is not None})
