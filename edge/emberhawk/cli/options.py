"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option(metavar="F", help="The settings file, in TOML.")]
Rgb = Annotated[str | None, typer.Option(metavar="SRC", help="The RGB source.")]
Thermal = Annotated[str | None, typer.Option(metavar="SRC", help="The thermal source.")]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="E",
        help="celsius, centikelvin, decikelvin, raw, white-hot, black-hot, or a palette.",
    ),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON message a line, and nothing else.")
]
Key = Annotated[
    Path | None, typer.Option(metavar="F", help="For CURVE: your own .key_secret file.")
]
ServerKeys = Annotated[
    list[Path] | None,
    typer.Option(
        "--server-key", metavar="F", help="For CURVE: each aircraft's .key file, in their order."
    ),
]
SigningKey = Annotated[
    Path | None, typer.Option(metavar="F", help="Accept only MAVLink signed with this key.")
]
Recording = Annotated[
    Path | None, typer.Argument(metavar="[RECORDING]", help="A flight that run recorded.")
]
Telemetry = Annotated[
    Path | None,
    typer.Option(
        metavar="F", help="A video's log: a .tlog, ArduPilot's .bin, PX4's .ulg or DJI's .SRT."
    ),
]
TelemetryOffset = Annotated[
    float,
    typer.Option(
        metavar="S", min=-1e6, max=1e6, help="Seconds into that log at which the video starts."
    ),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep a journal here.")]
