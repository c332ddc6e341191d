"""The `watch` command."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Json
from emberhawk.cli.shell import say
from emberhawk.links.zeromq import Subscriber
from emberhawk.messages import Fire, Status
from emberhawk.settings import is_mavlink_endpoint

SILENT_AFTER_S, RADIO_SILENT_AFTER_S = 5.0, 15.0
NARRATED: dict[str, type[Fire] | type[Status]] = {"fire": Fire, "status": Status}


def watch(
    endpoints: Annotated[
        list[str],
        typer.Argument(
            metavar="ENDPOINT...",
            help="ZeroMQ, as tcp://HOST:5555, or MAVLink, as udpin:127.0.0.1:14445.",
        ),
    ],
    signing_key_file: Annotated[
        Path | None, typer.Option(metavar="F", help="Accept only MAVLink signed with this key.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the fires and the status of one or more aircraft, until Ctrl-C."""
    narrator = None if as_json else Narrator(live=True)
    heard = dict.fromkeys(endpoints, time.monotonic())
    patience = {
        e: RADIO_SILENT_AFTER_S if is_mavlink_endpoint(e) else SILENT_AFTER_S for e in heard
    }
    silent: set[str] = set()
    for batch in _receive(list(heard), signing_key_file):
        for endpoint, text in batch:
            heard[endpoint] = time.monotonic()
            _show(endpoint, text, narrator)
        quiet = {e for e, t in heard.items() if time.monotonic() - t > patience[e]}
        for endpoint in quiet ^ silent:
            news = f"SILENT for {patience[endpoint]:.0f} s" if endpoint in quiet else "heard again"
            say(f"{endpoint}  {news}", error=as_json)
        silent = quiet


def _receive(endpoints: list[str], key_file: Path | None) -> Iterator[list[tuple[str, bytes]]]:
    from emberhawk.links.codec import read_signing_key  # pymavlink is slow to import
    from emberhawk.links.radio import Radio

    key, failing = read_signing_key(key_file), set()
    with ExitStack() as stack:
        subscriber = stack.enter_context(
            closing(Subscriber([e for e in endpoints if not is_mavlink_endpoint(e)]))
        )
        radios = {
            e: stack.enter_context(closing(Radio(e, key)))
            for e in endpoints
            if is_mavlink_endpoint(e)
        }
        while True:
            yield subscriber.receive(timeout_s=0.2)
            for endpoint, radio in radios.items():
                yield [
                    (endpoint, message.model_dump_json().encode()) for message in radio.receive()
                ]
                if (problem := radio.link.problem) and problem not in failing:
                    failing.add(problem)
                    say(f"{problem.text}; trying again", error=True)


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
