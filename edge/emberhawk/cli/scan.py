"""The `scan` command."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Config, Encoding, Json, Rgb, Thermal
from emberhawk.offline import Replay
from emberhawk.overlay import VideoOut
from emberhawk.settings import load_settings

if TYPE_CHECKING:
    from rich.progress import Progress


def scan(
    config: Config = None,
    rgb: Rgb = None,
    thermal: Thermal = None,
    encoding: Encoding = None,
    telemetry: Annotated[
        Path | None, typer.Option(metavar="F", help="A .tlog, or DJI's .SRT subtitles.")
    ] = None,
    telemetry_offset: Annotated[
        float,
        typer.Option(
            metavar="S",
            min=-1e6,
            max=1e6,
            help="Seconds into the telemetry at which the recording starts.",
        ),
    ] = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep a journal here.")] = None,
    video_out: Annotated[
        Path | None,
        typer.Option(
            metavar="F", help="Write a video with boxes, fire numbers and the gate's score."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the fires in a recording: a video or a folder of frames, RGB, thermal or both."""
    settings = load_settings(
        config, rgb={"source": rgb}, thermal={"source": thermal, "encoding": encoding}
    )
    replay, narrator = Replay(settings, telemetry, telemetry_offset, out), Narrator(live=False)
    with ExitStack() as stack:
        video = stack.enter_context(closing(VideoOut(video_out, replay))) if video_out else None
        progress = stack.enter_context(_progress_bar())
        task = progress.add_task(
            "scanning", total=sum(s.length or 0 for s in replay.sources.values()) or None
        )
        for frame, messages in replay:
            progress.advance(task)
            if video and frame:
                video.add(frame)
            for message in messages:
                if as_json:
                    say_json(message.model_dump())
                else:
                    narrator(message)


def _progress_bar() -> "Progress":
    """On standard error, and only in a terminal. Output that is piped elsewhere is left alone."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    return Progress(
        console=console,
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    )
