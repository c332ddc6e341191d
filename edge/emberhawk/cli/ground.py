"""The `ground` command."""

import gc
import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from emberhawk.cli.broker_options import MqttCa, MqttCert, MqttInsecure, MqttKey, MqttPassword
from emberhawk.cli.options import Key, ServerKeys, SigningKey
from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.settings.links import is_mavlink_endpoint, is_mqtt_endpoint, is_zeromq_endpoint

# A large job is mostly long-lived objects, which the collector would walk again and again.
COLLECT_EVERY = 50_000  # allocations
LOOPBACK = "127.0.0.1"
PORT = 8080
FOLDER = Path("~/emberhawk-ground")

Port = Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="The page's port.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Beyond loopback, the page needs a token.")
]
Tiles = Annotated[
    str | None,
    typer.Option(metavar="F|URL", help="An MBTiles file, or https://HOST/{z}/{x}/{y}.png."),
]
TilesCredit = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The credit that the tiles' terms ask for.")
]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--dir", metavar="DIR", help=f"Where jobs and marks are kept, in place of {FOLDER}."
    ),
]
Tak = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Send Cursor-on-Target to udp://, tcp:// or ssl://HOST:PORT."),
]
TakCert = Annotated[
    Path | None, typer.Option(metavar="F", help="Your client certificate for TAK: .p12 or PEM.")
]
TakKey = Annotated[Path | None, typer.Option(metavar="F", help="The key of a PEM certificate.")]
TakCa = Annotated[
    Path | None, typer.Option(metavar="F", help="The TAK server's truststore: .p12 or PEM.")
]
TakPassword = Annotated[
    Path | None, typer.Option(metavar="F", help="Those files' password, if it is not TAK's usual.")
]
TakServerName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The name in the server's certificate, if it is not HOST."),
]


def ground(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="ENDPOINT_OR_DIR...",
            help="ZeroMQ, as tcp://HOST:5555; MAVLink, as udpin:127.0.0.1:14445; "
            "a broker, as mqtts://USER@HOST; or journals.",
        ),
    ],
    port: Port = PORT,
    host: Host = LOOPBACK,
    folder: Folder = None,
    tiles: Tiles = None,
    tiles_credit: TilesCredit = None,
    key: Key = None,
    server_keys: ServerKeys = None,
    signing_key_file: SigningKey = None,
    mqtt_password: MqttPassword = None,
    mqtt_ca: MqttCa = None,
    mqtt_cert: MqttCert = None,
    mqtt_key: MqttKey = None,
    mqtt_insecure: MqttInsecure = False,
    tak: Tak = None,
    tak_cert: TakCert = None,
    tak_key: TakKey = None,
    tak_ca: TakCa = None,
    tak_password_file: TakPassword = None,
    tak_server_name: TakServerName = None,
) -> None:
    """Serve the map page, live or from journals, until Ctrl-C."""
    from emberhawk.ground.station import Station  # slow to import, and not needed in the air
    from emberhawk.ground.store.other_folders import marks_elsewhere, remember
    from emberhawk.ground.tak.client import TakClient
    from emberhawk.ground.tak.login import TakLogin
    from emberhawk.ground.tiles import open_tiles
    from emberhawk.ground.web.server import serve
    from emberhawk.links.receiver import BrokerLogin, Keys, Receiver

    gc.set_threshold(COLLECT_EVERY)
    refuse_passwords(*sources, host, tak or "")
    endpoints = [source for source in sources if _is_endpoint(source)]
    journals = [Path(source) for source in sources if source not in endpoints]
    base_map = open_tiles(tiles, tiles_credit) if tiles else None
    tak_login = TakLogin(tak_cert, tak_key, tak_ca, tak_password_file, tak_server_name)
    if not tak and tak_login != TakLogin():
        raise InputError("the options for TAK's certificates need --tak ssl://HOST:PORT")
    tak_client = TakClient(tak, tak_login) if tak else None
    broker = BrokerLogin(mqtt_password, mqtt_ca, mqtt_cert, mqtt_key, mqtt_insecure)
    keys = Keys(key, server_keys or (), signing_key_file, broker)
    with closing(Receiver(endpoints, keys)) as receiver:
        own = expanded(folder or _folder_of(journals))
        elsewhere = marks_elsewhere(own, usual_folder(), is_separate=folder is not None)
        station = Station(endpoints, journals, own, tak_client, elsewhere)
        remember(own)
        with station.listening(receiver):
            address = serve(station, base_map, host, port)
            kept = f"Job {station.job(None).row.name}, in {station.folder.database.path}"
            wait_for_stop(kept, f"The map: {address}")


@contextmanager
def practice_page(
    endpoint: str,
    *,
    port: int,
    host: str,
    tiles: str | None,
    tiles_credit: str | None,
    as_json: bool,
) -> Iterator[None]:
    """For `demo`. Its job is temporary, so that simulated fires never mix with real ones."""
    from emberhawk.ground.station import Station
    from emberhawk.ground.tiles import open_tiles
    from emberhawk.ground.web.server import serve
    from emberhawk.links.receiver import Keys, Receiver

    base_map = open_tiles(tiles, tiles_credit) if tiles else None
    with TemporaryDirectory() as folder, closing(Receiver([endpoint], Keys())) as receiver:
        station = Station([endpoint], [], Path(folder))
        with station.listening(receiver):
            say(f"The map: {serve(station, base_map, host, port)}", error=as_json)
            yield
            stopped = "The aircraft has stopped, so the map shows it as lost. Ctrl-C ends."
            wait_for_stop(stopped, error=as_json)


def refuse_passwords(*addresses: str) -> None:
    """Before any error, the page or the job's record can repeat one, however it is mistyped."""
    for address in addresses:
        after_scheme = re.sub(r"^\s*\w+:[/\\]+", "", address)
        is_file = os.path.exists(address)  # noqa: PTH110 - Path's error would repeat a long one
        if re.search(r":.*@", after_scheme) and not is_file:
            raise InputError("a password does not belong in an address; put it in a file")


def expanded(folder: Path) -> Path:
    try:
        return folder.expanduser()
    except RuntimeError:
        raise InputError(f"--dir {folder}: no such home folder") from None


def usual_folder() -> Path:
    """With no home folder, it is one that does not exist."""
    return Path(os.path.expanduser(FOLDER))  # noqa: PTH111 - Path's would raise


def ground_files(journals: list[Path]) -> list[Path]:
    """Of the ground stations' folders that are named among the journals."""
    from emberhawk.ground.store.database import FILE_NAME

    files = [path / FILE_NAME if path.is_dir() else path for path in journals]
    return [file for file in files if file.name == FILE_NAME and file.is_file()]


def wait_for_stop(*lines: str, error: bool = False) -> None:
    """Says the lines once a signal can no longer cut the job's last write short."""
    asked: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: asked.append(number))
    for line in lines:
        say(line, error=error)
    while not asked:
        time.sleep(0.2)


def _folder_of(journals: list[Path]) -> Path:
    """A ground's folder that is named is worked on in place, so that its marks stay together."""
    own = ground_files(journals)
    writable = len(own) == 1 and all(os.access(path, os.W_OK) for path in (own[0], own[0].parent))
    return own[0].parent if writable else FOLDER


def _is_endpoint(source: str) -> bool:
    """By its form alone, any absolute path could be a serial port."""
    if source.startswith("/"):
        return source.startswith("/dev/") and not (Path(source).is_dir() or Path(source).is_file())
    if is_zeromq_endpoint(source) or is_mavlink_endpoint(source) or is_mqtt_endpoint(source):
        return True
    if re.search(r"^(tcp|udp)\w*:|:\d+$", source) and not Path(source).exists():
        raise InputError(f"{source}: expected an endpoint like tcp://HOST:5555 or udpin:HOST:PORT")
    return False
