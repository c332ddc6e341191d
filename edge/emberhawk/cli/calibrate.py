"""The `calibrate` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from emberhawk.capture.sources import Source, configured_cameras, open_source
from emberhawk.cli.options import Config, Recording, Rgb, Telemetry, TelemetryOffset, Thermal
from emberhawk.cli.progress import progress_bar
from emberhawk.cli.shell import BAD_INPUT, say
from emberhawk.errors import InputError
from emberhawk.frames import Camera
from emberhawk.settings import Settings, load_settings
from emberhawk.settings.cameras import section_of
from emberhawk.telemetry.logs import Records

if TYPE_CHECKING:
    from emberhawk.calibrate.flight import Calibrated


def calibrate(
    recording: Recording = None,
    config: Config = None,
    rgb: Rgb = None,
    thermal: Thermal = None,
    telemetry: Telemetry = None,
    telemetry_offset: TelemetryOffset = 0,
) -> None:
    """Measure each camera's delay, angles and field of view, from a few passes over one spot.

    The spot is something hot for a thermal camera, and an orange or pink panel for an RGB one.
    """
    from emberhawk.calibrate import flight
    from emberhawk.recordings import open_flight

    if recording and (rgb or thermal or telemetry or telemetry_offset):
        raise InputError("a recording holds its own frames and telemetry; give only --config")
    log: Path | Records | None = telemetry
    if recording:
        recorded = open_flight(recording, config)
        settings = recorded.settings
        sources = recorded.sources
        log = recorded.telemetry
    else:
        settings = load_settings(config, rgb={"source": rgb}, thermal={"source": thermal})
        sources = _videos(settings) if telemetry else {}
    if log is None:
        raise InputError("give a recording that holds telemetry, or a video and its --telemetry")

    with progress_bar("looking", sum(each.length or 0 for each in sources.values())) as advance:
        watched = flight.watch_passes(settings, sources, log, telemetry_offset, advance)
    failed = False
    for passes in watched:
        try:
            result = flight.calibrate(passes, settings)
        except InputError as error:
            say(f"emberhawk: {passes.camera}: {error}", error=True)
            failed = True
            continue
        _say_section(passes.camera, result)
    raise typer.Exit(BAD_INPUT if failed else 0)


def _say_section(camera: Camera, result: "Calibrated") -> None:
    """As TOML, ready to be copied into the settings."""
    fit = result.solution
    say(f"[{section_of(camera)}]")
    say(f"# From {fit.sightings} sightings in {fit.passes} passes.")
    say(f"# Median miss: {fit.miss_before_m:.1f} m before, {fit.miss_after_m:.1f} m after.")
    for key, value in result.settings.items():
        say(f"{key} = {value}")


def _videos(settings: Settings) -> dict[Camera, Source]:
    cameras = configured_cameras(settings)
    sources = {camera: open_source(camera, own) for camera, own in cameras.items()}
    for source in sources.values():
        if source.live:
            raise InputError(f"{source.name}: a live source never ends; record it with run")
    return sources
