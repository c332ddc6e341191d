"""What all our commands share: one line for an error, and text that stays text in a terminal."""

import logging
import sys
from contextlib import suppress
from typing import NoReturn

import typer

from emberhawk.errors import InputError
from emberhawk.settings.section import SettingsError

BAD_INPUT = 2


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def say(text: str, *, error: bool = False) -> None:
    """Print a line. Names come from files and the network, so control characters are escaped."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


class _Warnings(logging.Handler):
    """Shows what is logged on standard error, as safely as `say` does."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a full disk must not stop what is being logged about
            for line in self.format(record).splitlines():
                say(line, error=True)


def run_app(app: typer.Typer, name: str) -> NoReturn:
    """Run a command, and turn bad input into one line and exit status 2."""
    logging.basicConfig(format=f"{name}: %(message)s", handlers=[_Warnings()])
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], name, standalone_mode=False))
    except typer.TyperException as error:
        cause = f"{error.format_message()} See --help."
    except (InputError, SettingsError) as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    say(f"{name}: {cause}", error=True)
    sys.exit(BAD_INPUT)
