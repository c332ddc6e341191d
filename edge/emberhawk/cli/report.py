"""The `report` command."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from emberhawk.cli.ground import FOLDER, Folder, expanded
from emberhawk.cli.shell import say
from emberhawk.errors import InputError


def report(
    journals: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Journals of aircraft or ground stations."),
    ],
    output: Annotated[
        Path,
        typer.Option(
            metavar="F",
            help="A .geojson, .kmz, .gpx, .csv or .html file; or .zip, for false pictures.",
        ),
    ],
    folder: Folder = FOLDER,
) -> None:
    """Write journals, with the ground's marks, as a file for other tools."""
    from emberhawk.ground.archives import open_board  # slow to import, and not needed in the air
    from emberhawk.ground.exports import FORMATS
    from emberhawk.ground.journal import naming

    if (form := FORMATS.get(output.suffix.lower())) is None:
        raise InputError(f"{output}: expected a name that ends in {', '.join(FORMATS)}")
    if folder != FOLDER and not expanded(folder).is_dir():
        raise InputError(f"--dir {folder}: no such folder")
    situation = open_board(journals, marks_from=expanded(folder)).situation()
    contents = form.render(situation)
    with naming(output), TemporaryDirectory(dir=output.parent) as drafts:
        Path(drafts, "draft").write_bytes(contents)
        Path(drafts, "draft").replace(output)
    say(f"{output}: {form.summarise(situation)}")
