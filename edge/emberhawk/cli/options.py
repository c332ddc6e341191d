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
