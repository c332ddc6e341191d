"""The `keys` command."""

from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.links.curve import make_keys


def keys(
    name: Annotated[str, typer.Argument(help="Whose they are, such as truck-1.")],
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where they go.")] = Path(),
) -> None:
    """Make a CURVE key pair for an aircraft or a ground station."""
    if Path(name).name != name or name.startswith("."):
        raise InputError(f"{name}: expected a plain name; choose the folder with --dir")
    public, secret = make_keys(folder, name)
    say(f"{public}: give this to the other end")
    say(f"{secret}: keep this to yourself")
