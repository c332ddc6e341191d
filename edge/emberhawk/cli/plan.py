"""The `plan` command."""

import math
from dataclasses import asdict
from typing import Annotated

import typer

from emberhawk.cli.lines import say_json
from emberhawk.cli.options import Config, Json
from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.planning import CameraPlan
from emberhawk.planning import plan as plan_flight
from emberhawk.runtime.bundle import open_bundle
from emberhawk.settings import load_settings


def plan(
    height: Annotated[
        float, typer.Option(metavar="M", min=5, max=10_000, help="Metres above the ground.")
    ],
    speed: Annotated[float, typer.Option(metavar="M/S", min=0.1, max=200, help="Over the ground.")],
    config: Config = None,
    pitch: Annotated[
        float | None,
        typer.Option(
            metavar="DEG", min=-90, max=0, help="The camera's tilt, in place of the mount's."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say how much ground a rig covers from a height and speed, and how small a fire it finds."""
    if any(map(math.isnan, (height, speed, pitch or 0))):
        raise InputError("--height, --speed and --pitch must be numbers")
    settings = load_settings(config)
    manifest = open_bundle(settings.models.bundle).manifest
    for each in plan_flight(settings, manifest, height, speed, pitch):
        if as_json:
            say_json({"type": "plan"} | asdict(each))
        else:
            _say_plan(each)


def _say_plan(each: CameraPlan) -> None:
    say(f"{each.camera}, {each.size[0]} x {each.size[1]}")
    say(f"  swath          {each.swath_m:.0f} m, in view for {each.in_view_s:g} s")
    say(f"  lane spacing   {each.lane_spacing_m:.0f} m")
    say(f"  covers         {each.hectares_an_hour:.0f} ha an hour, without turns")
    say(f"  smallest fire  near, {each.near_m:.0f} m off: {_width(each.smallest_near_m)}")
    say(f"                 far, {each.far_m:.0f} m off: {_width(each.smallest_far_m)}")
    for warning in each.warnings:
        say(f"  WARNING: {warning}")


def _width(metres: float | None) -> str:
    return "none is sure to be found" if metres is None else f"{metres:g} m wide"
