"""The `emberhawk-train` command. PyTorch loads inside the commands, so that --help needs none."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from emberhawk.cli.shell import new_app, run_app, say
from emberhawk.errors import InputError
from emberhawk.runtime.bundle import DEFAULT_BUNDLE, open_bundle
from emberhawk_models import recipes
from emberhawk_models.datasets.command import import_data
from emberhawk_models.options import (
    RUNS,
    BundleFolder,
    Count,
    Data,
    Device,
    Dinov2,
    Init,
    Out,
    Presence,
    Recipe,
    Seed,
    Split,
    Teacher,
    refuse_torchrun,
    show,
    training,
)
from emberhawk_models.recipes import Attention, Scale, Score, adjusted
from emberhawk_models.studies.cli import app as studies

FINE_TUNING_LR = 0.001

app = new_app("Train and evaluate the models. Repeat a command to resume its run.")
app.command("import")(import_data)
app.add_typer(studies, name="study")


@app.callback()
def require_training_extra() -> None:
    if not all(map(find_spec, ("ultralytics", "onnx", "safetensors", "timm", "transformers"))):
        raise InputError('this needs the train extra: pip install ".[train]" in the checkout')


@app.command()
def teacher(
    data: Data,
    out: Out = RUNS,
    model: Dinov2 = recipes.TeacherRecipe.model,
    steps: Annotated[int | None, typer.Option(min=1, help="For its own detector.")] = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Let DINOv2 describe the training pictures, and box those that have no boxes."""
    from emberhawk_models.run import Run
    from emberhawk_models.teacher.teach import teach

    refuse_torchrun("the teacher")
    recipe = recipes.TeacherRecipe(model, adjusted(recipes.TeacherRecipe.boxer, steps=steps))
    show(teach(Run(data, out / "teacher", seed, device), recipe), None)


@app.command()
def detector(
    data: Data,
    out: Out = RUNS,
    preset: Recipe = "default",
    scale: Scale | None = None,
    attention: Attention | None = None,
    epochs: Count = None,
    hours: Annotated[
        float | None, typer.Option(min=0.001, help="Fit the epochs to this time instead.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=64, help="A training picture's side.")] = None,
    batch: Annotated[int | None, typer.Option(min=2, help="In each process.")] = None,
    lr: Annotated[float | None, typer.Option(min=1e-8, help="The first learning rate.")] = None,
    last_lr: Annotated[float | None, typer.Option(min=0, help="The rate it falls to.")] = None,
    pasted: Annotated[
        int | None, typer.Option(min=0, help="Aerial pictures with pasted fire.")
    ] = None,
    windows: Annotated[
        int | None, typer.Option(min=0, help="Windows cut from full-size pictures.")
    ] = None,
    insets: Annotated[
        int | None, typer.Option(min=0, help="Aerial pictures with small pictures blended in.")
    ] = None,
    epoch_pictures: Annotated[
        int | None, typer.Option(min=1, help="Draw this many for each epoch, instead of all.")
    ] = None,
    miner: Annotated[
        Path | None,
        typer.Option(help="A bundle: it boxes unboxed fires, and its false alarms count twice."),
    ] = None,
    frozen: Annotated[
        int | None, typer.Option(min=0, max=10, help="Leave this many first layers as they are.")
    ] = None,
    presence: Presence = None,
    init: Init = None,
    teacher: Teacher = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """YOLOv8 with attention, for fire and smoke. By default size n, with ECA."""
    from emberhawk_models.detector.train import train_detector
    from emberhawk_models.parallel import processes

    if frozen and not init:
        raise InputError("--frozen needs --init: else those layers would stay random")
    if hours and processes() > 1:
        raise InputError("under torchrun, give --epochs: by --hours, each process would stop apart")
    recipe = adjusted(recipes.DETECTOR[preset], scale=scale, attention=attention, size=size)
    recipe = adjusted(recipe, epochs=epochs, hours=hours, batch=batch, pasted=pasted)
    recipe = adjusted(recipe, lr=lr, last_lr=last_lr, frozen=frozen, presence=presence)
    recipe = adjusted(recipe, windows=windows, insets=insets, epoch_pictures=epoch_pictures)
    with training("detector", data, out, seed, device, init, teacher) as run:
        train_detector(replace(run, miner=miner), recipe)


@app.command()
def verifier(
    data: Data,
    out: Out = RUNS,
    bundle: Annotated[
        Path, typer.Option(help="The bundle whose detector's mistakes it learns.")
    ] = DEFAULT_BUNDLE,
    model: Dinov2 = recipes.VerifierRecipe.model,
    blocks: Annotated[int | None, typer.Option(min=1, help="Of the model, to keep.")] = None,
    tuned_blocks: Annotated[int | None, typer.Option(min=0, help="Of those, to train.")] = None,
    crops: Annotated[int | None, typer.Option(min=40, help="To learn from.")] = None,
    windows: Annotated[int | None, typer.Option(min=0, help="Of made flights, to search.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="For each round of tuning.")] = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The verifier: DINOv2's first blocks, which judge a crop round each proposal."""
    from emberhawk_models.run import Run
    from emberhawk_models.verifier.train import train_verifier

    refuse_torchrun("the verifier")
    recipe = adjusted(recipes.VerifierRecipe(model), blocks=blocks, tuned_blocks=tuned_blocks)
    tuning, mistakes = (adjusted(each, steps=steps) for each in (recipe.tuning, recipe.mistakes))
    recipe = adjusted(recipe, crops=crops, flight_windows=windows, tuning=tuning, mistakes=mistakes)
    train_verifier(Run(data, out / "verifier", seed, device, miner=bundle), recipe, bundle)


@app.command()
def gate(
    data: Data,
    out: Out = RUNS,
    preset: Recipe = "default",
    steps: Annotated[int | None, typer.Option(min=1, help="For the backbone.")] = None,
    stream_steps: Annotated[
        int | None, typer.Option(min=1, help="For the GRU, and again for the policy.")
    ] = None,
    flights: Annotated[int | None, typer.Option(min=1, help="Virtual flights over stills.")] = None,
    init: Init = None,
    teacher: Teacher = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The gate: MobileNetV2, then the GRU, then the policy."""
    from emberhawk_models.gate.train import train_gate

    recipe = recipes.GATE[preset].shortened(stream_steps, flights)
    lr = FINE_TUNING_LR if init and preset == "default" else None
    with training("gate", data, out, seed, device, init, teacher) as run:
        train_gate(run, adjusted(recipe, backbone=adjusted(recipe.backbone, steps=steps, lr=lr)))


@app.command()
def thermal(
    data: Data,
    out: Out = RUNS,
    preset: Recipe = "default",
    steps: Count = None,
    init: Init = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The thermal classifier."""
    from emberhawk_models.thermal.train import train_thermal

    recipe = recipes.THERMAL[preset]
    lr = FINE_TUNING_LR if init and preset == "default" else None
    with training("thermal", data, out, seed, device, init) as run:
        train_thermal(run, adjusted(recipe, phase=adjusted(recipe.phase, steps=steps, lr=lr)))


@app.command()
def evaluate(
    data: Data,
    split: Split = "val",
    bundle: BundleFolder = None,
    only: Literal["detector", "stills", "videos", "flights", "gate", "stream", "thermal"]
    | None = None,
    rounds: Annotated[
        int, typer.Option(min=0, help="Made flights over each fire clip at each width.")
    ] = 3,
    minutes: Annotated[float, typer.Option(min=0, help="Of made flight without fire.")] = 10,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for tables and plots.")
    ] = None,
) -> None:
    """Measure a bundle as it ships, and print the figures as JSON."""
    with redirect_stdout(sys.stderr):  # Ultralytics prints a greeting on its first import
        from emberhawk_models.evaluation.flights import FlightBudget
        from emberhawk_models.evaluation.report import report

    if out:
        out.mkdir(parents=True, exist_ok=True)
    show(report(data, split, bundle, only, out, FlightBudget(rounds, minutes)), out)


@app.command()
def sensitivity(
    data: Data,
    bundle: Annotated[Path, typer.Option(help="The bundle, whose manifest gains the curves.")],
) -> None:
    """Measure on val how small a fire each camera finds. Coverage and `plan` need this."""
    from emberhawk_models.evaluation.sensitivity import measure_sensitivity, store_sensitivity

    opened = open_bundle(bundle)
    curves = measure_sensitivity(data, opened)
    store_sensitivity(opened, curves)
    show(curves.model_dump(), None)


@app.command()
def select_frames(
    video: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    out: Annotated[Path, typer.Option(file_okay=False)] = Path("frames"),
    count: Annotated[int, typer.Option(min=1)] = 20,
    score: Score = "S1",
    bundle: BundleFolder = None,
    seed: Seed = 0,
) -> None:
    """Write the frames of VIDEO that the gate's policy finds most informative."""
    import torch

    from emberhawk_models.evaluation.gate import gate_of
    from emberhawk_models.gate import selection

    model = gate_of(open_bundle(bundle))
    torch.manual_seed(seed)
    for path in selection.select_frames(model, video, count, score, out):
        say(str(path))


def main() -> None:
    run_app(app, "emberhawk-train")
