"""The gate's ablations on one frozen backbone: the two-stage paper's Tables II to V."""

from dataclasses import replace
from functools import partial

from emberhawk.errors import InputError
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.gate import judge
from emberhawk_models.evaluation.scores import Figures
from emberhawk_models.gate.model import Backbone, Gate, Pacing
from emberhawk_models.gate.streams import WINDOW, Streams, cached, encode_shots, encode_windows
from emberhawk_models.gate.train import train_streams, training_stills
from emberhawk_models.recipes import GateRecipe
from emberhawk_models.run import Run

PAPER = Pacing(last_weight=0.5, mixup_alpha=0.3)
VARIANTS = {
    "paper": PAPER,
    "no-policy": replace(PAPER, frames=(1,), sizes=(224,), stations=0),
    "actions-135": replace(PAPER, frames=(1, 3, 5), sizes=(224, 168, 112)),
    "actions-13579": replace(PAPER, frames=(1, 3, 5, 7, 9), sizes=(224, 168, 140, 112, 84)),
    "no-mixup": Pacing(),
    **{f"alpha-{alpha}": replace(PAPER, mixup_alpha=alpha) for alpha in (0.2, 0.4, 0.5)},
    **{f"stations-{count}": replace(PAPER, stations=count) for count in (0, 1, 3)},
}


def ablate_gate(
    run: Run, recipe: GateRecipe, backbone: Backbone, split: str, names: list[str]
) -> Figures:
    if unknown := set(names) - set(VARIANTS):
        raise InputError(f"--variant {min(unknown)}: choose from {', '.join(VARIANTS)}")
    run.begin(recipe)
    rows: Figures = {}
    for name in names or VARIANTS:
        own = replace(run, folder=run.folder / name)
        own.begin(recipe)
        gate = Gate(VARIANTS[name])
        gate.backbone = backbone
        windows, shots = _features(run, gate.to(run.device).eval(), split, recipe.flights)
        train_streams(own, recipe, gate, shots)
        rows[name] = {"windows": len(windows.burning)} | judge(gate, windows)
    return rows


def _features(run: Run, gate: Gate, split: str, flights: int) -> tuple[Streams, Streams]:
    """Variants that would compute the same features share them."""

    def windows() -> Streams:
        if encoded := encode_windows(gate, clips(run.data, split)):
            return encoded
        raise InputError(f"{run.data / 'video'}: no {split} clip has {WINDOW} frames")

    def shots() -> Streams:
        return encode_shots(gate, training_stills(run), clips(run.data, "train"), flights, run.seed)

    pacing, keep = gate.pacing, partial(cached, device=run.device)
    key = f"{len(pacing.frames)}-actions-{pacing.last_weight}"
    return (
        keep(run.folder / f"{split}-{key}.safetensors", windows),
        keep(run.folder / f"shots-{key}-{pacing.mixup_alpha}.safetensors", shots),
    )
