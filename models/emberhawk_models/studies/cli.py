"""`emberhawk-train study`: the papers' comparisons, on your data."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from emberhawk.capture.pictures import read_picture, to_bgr
from emberhawk.capture.thermal import decode_heat
from emberhawk.cli.shell import new_app
from emberhawk.offline import StillDetector
from emberhawk.runtime.bundle import open_bundle
from emberhawk.settings import load_settings
from emberhawk_models import recipes
from emberhawk_models.options import (
    BundleFolder,
    Count,
    Data,
    Device,
    Init,
    Out,
    Presence,
    Recipe,
    Seed,
    Split,
    show,
    start_of,
)
from emberhawk_models.recipes import Scale, adjusted

STUDIES = Path("studies")
Picture = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]

app = new_app("The papers' comparisons. Each writes tables and plots, and resumes if repeated.")


@app.command()
def attention(
    data: Data,
    out: Out = STUDIES,
    split: Split = "val",
    preset: Recipe = "default",
    scale: Scale | None = None,
    epochs: Count = None,
    size: Annotated[int | None, typer.Option(min=64, help="A multiple of 32.")] = None,
    pasted: Annotated[int | None, typer.Option(min=0)] = None,
    presence: Presence = None,
    init: Init = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Plain YOLOv8, ECA, SA and ResCBAM, on one budget."""
    from emberhawk_models.run import Run
    from emberhawk_models.studies.attention import compare_attention

    run = Run(data, out / "attention", seed, device, start_of("detector", init))
    recipe = adjusted(recipes.DETECTOR[preset], scale=scale, epochs=epochs, size=size)
    recipe = adjusted(recipe, pasted=pasted, presence=presence)
    show(compare_attention(run, recipe, split), run.folder)


@app.command()
def gate(
    data: Data,
    out: Out = STUDIES,
    split: Split = "val",
    variant: Annotated[list[str] | None, typer.Option(help="Only this one; repeat it.")] = None,
    stream_steps: Count = None,
    flights: Count = None,
    bundle: BundleFolder = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """The policy, its actions, mixup and station points, on a bundle's backbone."""
    from emberhawk_models.evaluation.gate import gate_of
    from emberhawk_models.run import Run
    from emberhawk_models.studies.gate import ablate_gate

    source = open_bundle(bundle)
    run = Run(data, out / "gate", seed, device, source.folder.resolve())
    recipe = recipes.GATE["default"].shortened(stream_steps, flights)
    show(ablate_gate(run, recipe, gate_of(source).backbone, split, variant or []), run.folder)


@app.command()
def frames(
    data: Data,
    out: Out = STUDIES,
    split: Split = "val",
    preset: Recipe = "default",
    count: Annotated[
        list[int] | None, typer.Option(min=1, max=64, help="Default: 8, 20 and 28; repeat it.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 10,
    size: Annotated[int, typer.Option(min=32)] = 224,
    method: Annotated[list[str] | None, typer.Option(help="Only this one; repeat it.")] = None,
    backbone: Literal["resnet18", "crossformer"] = "resnet18",
    frozen: Annotated[bool, typer.Option(help="Train only the judge's last layer.")] = False,
    init: Annotated[str | None, typer.Option(help="imagenet, or the backbone's file.")] = None,
    bundle: BundleFolder = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Frame selection by S1 to S3, against uniform, random and SMART, judged by a TSM."""
    from emberhawk_models.evaluation.gate import gate_of
    from emberhawk_models.run import Run
    from emberhawk_models.studies.frames import Budget, compare_selection

    source = open_bundle(bundle)
    run = Run(data, out / "frames", seed, device, start_of("frames", init))
    checksum = source.manifest.sha256[source.manifest.gate.weights]
    budget = Budget(epochs, size, recipes.TSM[preset], checksum, backbone, frozen)
    counts = sorted(set(count or (8, 20, 28)))
    show(compare_selection(run, budget, gate_of(source), split, counts, method or []), run.folder)


@app.command()
def thermal(
    data: Data,
    out: Out = STUDIES,
    split: Split = "val",
    preset: Recipe = "default",
    steps: Count = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Local features, attention and each loss; a threshold; Grad-CAM and t-SNE."""
    from emberhawk_models.run import Run
    from emberhawk_models.studies.thermal import ablate_thermal

    run = Run(data, out / "thermal", seed, device)
    show(ablate_thermal(run, recipes.THERMAL[preset].shortened(steps), split), run.folder)


@app.command()
def peers(
    data: Data,
    out: Out = STUDIES,
    split: Split = "val",
    preset: Recipe = "default",
    peer: Annotated[list[str] | None, typer.Option(help="Only this one; repeat it.")] = None,
    imagenet: Annotated[bool, typer.Option(help="Start the peers from timm's weights.")] = False,
    steps: Count = None,
    batch: Annotated[int | None, typer.Option(min=8, help="Patches in each step.")] = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """FlameFinder against ResNet18, MobileNetV4, VGG19, ShRe Xception, an ensemble and CT-Fire."""
    from emberhawk_models.run import Run
    from emberhawk_models.studies.peers import compare_peers

    run = Run(data, out / "peers", seed, device, "imagenet" if imagenet else None)
    recipe = recipes.THERMAL[preset].shortened(steps, batch)
    show(compare_peers(run, recipe, split, peer or []), run.folder)


@app.command()
def verdicts(
    rgb: Picture,
    thermal: Picture,
    out: Annotated[Path, typer.Option(dir_okay=False)] = Path("verdicts.png"),
    encoding: Annotated[str | None, typer.Option(help="Of the thermal frame.")] = None,
    bundle: BundleFolder = None,
) -> None:
    """Draw what the thermal classifier finds over the paired RGB frame."""
    from emberhawk_models.studies.thermal_plots import draw_verdicts

    settings = load_settings(
        thermal={"encoding": encoding}, models={"bundle": bundle and str(bundle)}
    )
    found = StillDetector(settings, thermal=True)(thermal).objects
    heat = decode_heat(read_picture(thermal), settings.thermal)
    draw_verdicts(out, to_bgr(read_picture(rgb)), heat.values, found)
