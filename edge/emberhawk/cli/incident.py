"""The `incident` commands."""

from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.options import Config
from emberhawk.cli.shell import new_app, say
from emberhawk.errors import InputError
from emberhawk.fires.journal import next_journal
from emberhawk.settings import load_settings

incident = new_app("Fire numbers belong to an incident, which outlasts restarts.")


@incident.command()
def new(
    config: Config = None,
    folder: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="The journals' folder.")
    ] = None,
) -> None:
    """Start the next incident, whose fires count from 1. A running service follows."""
    storage = load_settings(config, storage={"dir": folder}).storage.dir
    if storage is None:
        raise InputError("no journals' folder: give --dir, or a --config that sets storage.dir")
    journal = next_journal(Path(storage))
    journal.write([])
    say(f"Incident {journal.incident} has begun: {journal.path}")
