"""The `watch` command."""

import json
import time
from contextlib import closing
from typing import Annotated

import typer

from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Json
from emberhawk.cli.shell import say
from emberhawk.links.zeromq import Subscriber
from emberhawk.messages import Fire, Status

SILENT_AFTER_S = 5.0
NARRATED: dict[str, type[Fire] | type[Status]] = {"fire": Fire, "status": Status}


def watch(
    endpoints: Annotated[
        list[str], typer.Argument(metavar="ENDPOINT...", help="As tcp://HOST:5555.")
    ],
    as_json: Json = False,
) -> None:
    """Show the fires and the status of one or more aircraft, until Ctrl-C."""
    narrator = None if as_json else Narrator(live=True)
    heard = dict.fromkeys(endpoints, time.monotonic())
    silent: set[str] = set()
    with closing(Subscriber(list(heard))) as subscriber:
        while True:
            for endpoint, text in subscriber.receive(timeout_s=0.5):
                heard[endpoint] = time.monotonic()
                _show(endpoint, text, narrator)
            quiet = {e for e, t in heard.items() if time.monotonic() - t > SILENT_AFTER_S}
            for endpoint in quiet ^ silent:
                news = f"SILENT for {SILENT_AFTER_S:.0f} s" if endpoint in quiet else "heard again"
                say(f"{endpoint}  {news}", error=as_json)
            silent = quiet


def _show(endpoint: str, text: bytes, narrator: Narrator | None) -> None:
    try:
        message = json.loads(text)
        kind = NARRATED.get(message["type"])
        known = kind.model_validate(message) if kind and narrator else None
    except (ValueError, TypeError, KeyError):
        say(f"{endpoint}: skipped a message that is not Emberhawk's", error=True)
        return
    if narrator is None:
        say_json(message)
    elif known:
        narrator(known)
