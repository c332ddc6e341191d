"""The `emberhawk-train` command. PyTorch loads inside the commands, so that --help needs none."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from emberhawk.cli.shell import new_app, run_app
from emberhawk.errors import InputError
from emberhawk_models.run import Run

app = new_app("Train and evaluate the three models. Repeat a command to resume its run.")

Data = Annotated[
    Path,
    typer.Option(envvar="EMBERHAWK_DATA", exists=True, file_okay=False, help="The data folder."),
]
Out = Annotated[Path, typer.Option(help="Where checkpoints go.")]
Init = Annotated[
    Path | None,
    typer.Option(
        exists=True, dir_okay=False, help="Start from this .safetensors file, of a run or a bundle."
    ),
]
Seed = Annotated[int, typer.Option(min=0)]
Device = Annotated[str, typer.Option(help="cpu, cuda:0, ...")]
Steps = Annotated[int, typer.Option(min=1)]
RUNS = Path("runs")


@app.callback()
def require_training_extra() -> None:
    if not all(map(find_spec, ("torch", "ultralytics", "onnx", "safetensors"))):
        raise InputError('this needs the train extra: pip install ".[train]" in the checkout')


@app.command()
def detector(
    data: Data,
    out: Out = RUNS,
    epochs: Steps = 60,
    size: Annotated[int, typer.Option(min=64, help="The side of a training picture.")] = 320,
    lr: Annotated[float, typer.Option(min=1e-8, help="The first learning rate.")] = 0.003,
    last_lr: Annotated[float, typer.Option(min=0, help="The rate that it falls to.")] = 0.00003,
    pasted: Annotated[int, typer.Option(min=0, help="Aerial pictures with pasted fire.")] = 700,
    hours: Annotated[
        float | None, typer.Option(min=0.001, help="Fit the epochs to this time instead.")
    ] = None,
    init: Init = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """YOLOv8n with ECA, for fire and smoke."""
    from emberhawk_models.detector.train import train_detector

    run = Run(data, out / "detector", seed, device, init)
    train_detector(run, epochs, size, lr, last_lr, pasted, hours)


@app.command()
def gate(
    data: Data,
    out: Out = RUNS,
    steps: Annotated[int, typer.Option(min=1, help="For the backbone.")] = 4500,
    stream_steps: Annotated[
        int, typer.Option(min=1, help="For the GRU, and again for the policy.")
    ] = 500,
    flights: Annotated[int, typer.Option(min=1, help="Virtual flights over stills.")] = 1200,
    init: Init = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The gate: MobileNetV2, then the GRU, then the policy."""
    from emberhawk_models.gate.train import train_gate

    train_gate(Run(data, out / "gate", seed, device, init), steps, stream_steps, flights)


@app.command()
def thermal(
    data: Data,
    out: Out = RUNS,
    steps: Steps = 3000,
    init: Init = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The thermal classifier."""
    from emberhawk_models.thermal.train import train_thermal

    train_thermal(Run(data, out / "thermal", seed, device, init), steps)


@app.command()
def evaluate(
    data: Data,
    split: Literal["train", "val", "test"] = "val",
    bundle: Annotated[Path | None, typer.Option(help="Default: the one that ships.")] = None,
    only: Literal["detector", "videos", "gate", "thermal"] | None = None,
) -> None:
    """Measure a bundle through the aircraft's own code, and print the figures as JSON."""
    from emberhawk_models.evaluation.report import report

    print(json.dumps(report(data, split, bundle, only), indent=2))


def main() -> None:
    run_app(app, "emberhawk-train")
