"""The `scan` command."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import (
    Config,
    Encoding,
    Json,
    Out,
    Recording,
    Rgb,
    Telemetry,
    TelemetryOffset,
    Thermal,
)
from emberhawk.cli.progress import progress_bar
from emberhawk.errors import InputError
from emberhawk.offline import Replay
from emberhawk.overlay import VideoOut
from emberhawk.settings import load_settings


def scan(
    recording: Recording = None,
    config: Config = None,
    rgb: Rgb = None,
    thermal: Thermal = None,
    encoding: Encoding = None,
    telemetry: Telemetry = None,
    telemetry_offset: TelemetryOffset = 0,
    out: Out = None,
    video_out: Annotated[
        Path | None,
        typer.Option(
            metavar="F", help="Write a video with boxes, fire numbers and the gate's score."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the fires in a recorded flight, or in RGB or thermal video or folders of frames."""
    if recording is None:
        own = {"source": thermal, "encoding": encoding}
        settings = load_settings(config, rgb={"source": rgb}, thermal=own)
        replay = Replay(settings, telemetry, telemetry_offset, out)
    elif recording.is_dir():
        raise InputError(
            f"{recording}: for photographs use emberhawk survey, and for frames --rgb or --thermal"
        )
    elif rgb or thermal or encoding or telemetry or telemetry_offset:
        raise InputError("a recording holds its own frames and telemetry; give only --config")
    else:
        from emberhawk.recordings import open_flight

        flight = open_flight(recording, config)
        replay = Replay(flight.settings, flight.telemetry, out=out, sources=flight.sources)
    narrator = Narrator(live=False)
    frames = sum(source.length or 0 for source in replay.sources.values())
    with ExitStack() as stack:
        video = stack.enter_context(closing(VideoOut(video_out, replay))) if video_out else None
        advance = stack.enter_context(progress_bar("scanning", frames))
        for frame, messages in replay:
            advance()
            if video and frame:
                video.add(frame)
            for message in messages:
                if as_json:
                    say_json(message.model_dump())
                else:
                    narrator(message)
