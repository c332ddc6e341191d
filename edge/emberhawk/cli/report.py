"""The `report` command."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from emberhawk.cli.ground import FOLDER, Folder, TilesCredit, expanded, ground_files, usual_folder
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
            help="A .geojson, .kmz, .gpx, .csv, .html, .pdf, .gpkg or .shp.zip file; "
            "or .zip, for the marked pictures.",
        ),
    ],
    folder: Folder = None,
    job: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this job of a ground station, by name or number."),
    ] = None,
    tiles: Annotated[
        Path | None, typer.Option(metavar="F", help="An MBTiles file, for a PDF's base map.")
    ] = None,
    tiles_credit: TilesCredit = None,
) -> None:
    """Write journals, with the ground's marks, as a file for other tools."""
    from emberhawk.ground.exports import FORMATS, format_of  # slow, and not needed in the air
    from emberhawk.ground.exports.contents import Contents
    from emberhawk.ground.store.journals import read_together
    from emberhawk.ground.store.other_folders import marks_elsewhere
    from emberhawk.ground.tiles import open_tiles
    from emberhawk.storage.database import naming

    form = format_of(output.name)
    if form is None:
        raise InputError(f"{output}: expected a name that ends in {', '.join(FORMATS)}")
    if folder and not expanded(folder).is_dir():
        raise InputError(f"--dir {folder}: no such folder")
    base_map = open_tiles(str(tiles), tiles_credit) if tiles else None
    named = [file.parent for file in ground_files(journals)]
    own = expanded(folder or next(iter(named), FOLDER))
    elsewhere = marks_elsewhere(own, usual_folder(), is_separate=folder is not None)
    situation, pictures = read_together(journals, own, job, elsewhere)
    contents = Contents.of(situation, pictures.of_place, job or "", tiles=base_map)
    data = form.write(contents)
    with naming(output), TemporaryDirectory(dir=output.parent) as drafts:
        Path(drafts, "draft").write_bytes(data)
        Path(drafts, "draft").replace(output)
    say(f"{output}: {form.summarise(contents)}")
    if not situation.places:
        say(contents.coverage)
