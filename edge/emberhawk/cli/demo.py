"""The `demo` command."""

import math
import socket
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.table import Table

from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Json
from emberhawk.cli.shell import say
from emberhawk.messages import Fire, Message
from emberhawk.settings import Settings

if TYPE_CHECKING:
    from emberhawk.sim.world import World

FOUND_WITHIN_M = 30


def demo(as_json: Json = False) -> None:
    """Fly a simulated sortie through the real service and the real models."""
    from emberhawk.service import Service  # pymavlink is slow to import
    from emberhawk.sim.sortie import HEIGHT_M, SECONDS, WORLD, Sortie

    sortie, narrator = Sortie(), Narrator(live=True)
    settings = _settings(sortie.endpoint)
    fires: dict[int, Fire] = {}

    def listen(message: Message) -> None:
        if isinstance(message, Fire):
            fires[message.id] = message
        if as_json:
            say_json(message.model_dump())
        elif isinstance(message, Fire):
            narrator(message)

    service = Service(settings, listen, sortie.open)
    say(
        f"Flying for {SECONDS:.0f} s at {HEIGHT_M:.0f} m over {len(WORLD.fires)} fires.",
        error=as_json,
    )
    say(f"To listen in: emberhawk watch {settings.zmq.bind}", error=as_json)
    sortie.start()
    service.run()
    sortie.landed.set()
    table, all_found = _compare(
        WORLD, [f for f in fires.values() if f.state in ("active", "unseen")]
    )
    Console(stderr=as_json).print(table)
    raise typer.Exit(0 if all_found else 1)


def _settings(mavlink: str) -> Settings:
    from emberhawk.sim.sortie import CAMERAS, PITCH_DEG

    with socket.create_server(("127.0.0.1", 0)) as free:
        bind = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    cameras = {name: {"source": "simulator", "hfov_deg": lens[0]} for name, lens in CAMERAS.items()}
    links = {"mavlink": {"endpoint": mavlink}, "zmq": {"bind": bind}}
    return Settings.model_validate(
        {"vehicle": "demo", "mount": {"pitch_deg": PITCH_DEG}, **cameras, **links}
    )


def _compare(world: "World", fires: list[Fire]) -> tuple[Table, bool]:
    table, missed = (
        Table("Fire", "True position", "Found at", "Miss", "Radius", "Seen by", box=None),
        0,
    )
    for blaze in world.fires:
        truth = "{:.5f}, {:.5f}".format(*world.lat_lon(blaze.east, blaze.north))
        misses = {
            math.dist((blaze.east, blaze.north), world.east_north(place.lat, place.lon)): (
                fire,
                place,
            )
            for fire in fires
            if (place := fire.position)
        }
        if (miss := min(misses, default=math.inf)) > FOUND_WITHIN_M:
            table.add_row("-", truth, "not found")
            missed += 1
            continue
        fire, place = misses[miss]
        fires.remove(fire)
        found = f"{place.lat:.5f}, {place.lon:.5f}"
        table.add_row(
            str(fire.id),
            truth,
            found,
            f"{miss:.1f} m",
            f"{place.error_m:.1f} m",
            "+".join(fire.sensors),
        )
    for fire in fires:
        table.add_row(str(fire.id), "no such fire")
    return table, not missed
