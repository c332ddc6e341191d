"""The `emberhawk-export` command."""

from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.shell import new_app, run_app, say
from emberhawk.errors import InputError
from emberhawk.runtime.bundle import DEFAULT_BUNDLE
from emberhawk_models.cli import require_training_extra

MODELS = ("detector", "gate", "thermal")
STRIDE = 32

app = new_app("Make a bundle from the checkpoints of emberhawk-train.")


@app.command()
def export(
    runs: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The --out of training.")
    ],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    height: Annotated[
        int, typer.Option(min=STRIDE, max=4096, help="Of the detector's input.")
    ] = 224,
    width: Annotated[
        int, typer.Option(min=STRIDE, max=4096, help="Of the detector's input.")
    ] = 320,
    terms: Annotated[str | None, typer.Option(help="The terms of your training data.")] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="A source of your training data; repeat it.")
    ] = None,
) -> None:
    """Make a bundle from RUNS. A model that was not trained there comes from the shipped bundle."""
    require_training_extra()
    from emberhawk_export.bundle import export_bundle
    from emberhawk_export.defaults import new_manifest
    from emberhawk_export.parity import ParityError
    from emberhawk_export.terms import training_data

    if height % STRIDE or width % STRIDE:
        raise InputError(f"--height and --width must be multiples of {STRIDE}")
    if out.resolve() == runs.resolve():
        raise InputError(f"{out}: the bundle would overwrite the checkpoints; name another folder")
    checkpoints = _find_checkpoints(runs)
    data = training_data(checkpoints.values(), terms, source)
    try:
        differences = export_bundle(checkpoints, new_manifest(height, width, data), out)
    except ParityError as error:
        say(f"emberhawk-export: {error}", error=True)
        raise typer.Exit(1) from None
    for name, difference in differences.items():
        say(f"{out / name}: within {difference:.0e} of PyTorch")


def _find_checkpoints(runs: Path) -> dict[str, Path]:
    found = {name: runs / f"{name}.safetensors" for name in MODELS}
    missing = [name for name in MODELS if not found[name].exists()]
    if len(missing) == len(MODELS):
        raise InputError(f"{runs}: holds none of {', '.join(p.name for p in found.values())}")
    for name in missing:
        say(f"{name}: not in {runs}; taking the shipped weights, whose terms still apply")
        found[name] = DEFAULT_BUNDLE / found[name].name
    return found


def main() -> None:
    run_app(app, "emberhawk-export")
