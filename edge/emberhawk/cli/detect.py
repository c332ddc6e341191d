"""The `detect` command."""

from typing import Annotated

import typer

from emberhawk.cli.lines import say_detection, say_json
from emberhawk.cli.options import Config, Encoding, Json
from emberhawk.cli.shell import BAD_INPUT, say
from emberhawk.errors import InputError
from emberhawk.offline import StillDetector
from emberhawk.settings import load_settings


def detect(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...")],
    config: Config = None,
    thermal: Annotated[
        bool,
        typer.Option("--thermal", help="The pictures are thermal, even where they do not say so."),
    ] = False,
    encoding: Encoding = None,
    min_score: Annotated[
        float | None, typer.Option(metavar="S", min=0, max=1, help="Leave out lower scores.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find flame and smoke in still pictures. A radiometric JPEG is read in its own degrees."""
    score = {"min_score": min_score}
    settings = load_settings(config, rgb=score, thermal=score | {"encoding": encoding})
    detector = StillDetector(settings, thermal=thermal or encoding is not None)
    failed = False
    for image in images:
        try:
            detection = detector(image)
        except InputError as error:
            say(f"emberhawk: {error}", error=True)
            failed = True
            continue
        if as_json:
            say_json(detection.model_dump())
        else:
            say_detection(detection, detector.hottest_celsius)
    raise typer.Exit(BAD_INPUT if failed else 0)
