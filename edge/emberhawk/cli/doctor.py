"""The `doctor` command."""

from dataclasses import asdict
from typing import Annotated

import typer

from emberhawk.cli.lines import say_json
from emberhawk.cli.options import Config, Json, Rgb, Thermal
from emberhawk.cli.shell import say
from emberhawk.settings import load_settings


def doctor(
    config: Config = None,
    rgb: Rgb = None,
    thermal: Thermal = None,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=600, help="How long to wait for cameras and autopilot.")
    ] = 10,
    json: Json = False,
) -> None:
    """Check that this board is fit to fly. Stop the service first: this opens its devices.

    The exit status is 0 if no check fails, 1 if one does, and 2 for unusable settings.
    """
    from emberhawk.doctor import examine  # pymavlink is slow to import

    settings = load_settings(config, rgb={"source": rgb}, thermal={"source": thermal})
    failed = False
    for finding in examine(settings, seconds):
        failed |= finding.state == "fail"
        if json:
            say_json({"type": "check", **asdict(finding)})
            continue
        say(f"{finding.state.upper():<5} {finding.check:<11} {finding.text}")
        if finding.remedy:
            say(f"{'':<17} -> {finding.remedy}")
    raise typer.Exit(int(failed))
