"""The `survey` command."""

from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.conclusion import picture_counts
from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Config, Encoding, Json, Out
from emberhawk.cli.progress import progress_bar
from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.messages import Detection, Message, Summary
from emberhawk.settings import load_settings


class PhotographNarrator(Narrator):
    """Starts each line with the photograph that it is about, in place of the time."""

    def __init__(self) -> None:
        super().__init__(live=False)
        self._name = ""

    def __call__(self, message: Message) -> None:
        if isinstance(message, Detection):
            self._name = Path(message.file or "").name
        super().__call__(message)

    def _counts(self, summary: Summary, camera: str) -> str:
        return picture_counts(summary, camera)

    def _say(self, message: Message, text: str) -> None:
        say(f"{self._name}  {text}")


def survey(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")],
    config: Config = None,
    encoding: Encoding = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Find and place the fires in geotagged photographs, or in a card's folders of them."""
    from emberhawk.survey.card import find_photographs
    from emberhawk.survey.job import Survey

    settings = load_settings(config, thermal={"encoding": encoding})
    photographs = find_photographs(paths)
    job = Survey(settings, photographs, out)
    narrator = PhotographNarrator()
    with progress_bar("surveying", len(photographs)) as advance:
        for messages in job:
            advance()
            for message in messages:
                if as_json:
                    say_json(message.model_dump())
                else:
                    narrator(message)
    if job.unreadable:
        raise InputError(f"{job.unreadable} of {len(photographs)} pictures could not be examined")
