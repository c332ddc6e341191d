"""The `demo` command."""

import socket
from contextlib import nullcontext
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from emberhawk.cli.ground import LOOPBACK, PORT, Host, Port, Tiles, TilesCredit, practice_page
from emberhawk.cli.lines import Narrator, say_json
from emberhawk.cli.options import Json
from emberhawk.cli.shell import say
from emberhawk.messages import Fire, FireState, Message
from emberhawk.settings import Settings

if TYPE_CHECKING:
    from rich.table import Table

    from emberhawk.sim.scoring import Finding, Perimeter
    from emberhawk.sim.sortie import Scenario, Sortie
    from emberhawk.sim.world import World

LEAST_OVERLAP = 0.75
PREVIEW_HZ = 2


def demo(
    ground: Annotated[
        bool, typer.Option("--ground", help="Show it on the map page, until Ctrl-C.")
    ] = False,
    wildfire: Annotated[
        bool, typer.Option("--wildfire", help="Fly twice over a growing fire and its spot fires.")
    ] = False,
    port: Port = PORT,
    host: Host = LOOPBACK,
    tiles: Tiles = None,
    tiles_credit: TilesCredit = None,
    as_json: Json = False,
) -> None:
    """Fly a simulated sortie through the real service and the real models."""
    from emberhawk.sim.sortie import Sortie, growing_fire, three_fires

    sortie = Sortie(growing_fire() if wildfire else three_fires())
    with TemporaryDirectory() as journals:  # simulated fires never mix with real ones
        settings = _settings(sortie, PREVIEW_HZ if ground else 0, journals)
        page = practice_page(
            settings.zmq.bind,
            port=port,
            host=host,
            tiles=tiles,
            tiles_credit=tiles_credit,
            as_json=as_json,
        )
        with page if ground else nullcontext():
            all_found = _fly(sortie, settings, as_json)
    raise typer.Exit(0 if all_found else 1)


def _fly(sortie: "Sortie", settings: Settings, as_json: bool) -> bool:
    """Whether every fire was found."""
    from emberhawk.service import Service  # pymavlink is slow to import

    narrator = Narrator(live=True)
    fires: dict[int, Fire] = {}

    def listen(message: Message) -> None:
        if isinstance(message, Fire):
            fires[message.id] = message
        if as_json:
            say_json(message.model_dump())
        elif isinstance(message, Fire):
            narrator(message)

    service = Service(settings, listen, sortie.open)
    say(f"Flying for {sortie.scenario.seconds:.0f} s {sortie.scenario.summary}.", error=as_json)
    say(f"To listen in: emberhawk watch {settings.zmq.bind}", error=as_json)
    sortie.start()
    service.run()
    sortie.landed.set()
    standing = [f for f in fires.values() if f.state in (FireState.ACTIVE, FireState.UNSEEN)]
    return _judge(sortie.scenario, standing, as_json)


def _settings(sortie: "Sortie", preview_hz: float, journals: str) -> Settings:
    from emberhawk.sim.sortie import CAMERAS

    with socket.create_server(("127.0.0.1", 0)) as free:
        bind = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    cameras = {
        name: {"source": "simulator", "hfov_deg": hfov, "delay_s": 0}
        for name, (hfov, _, _) in CAMERAS.items()
    }
    return Settings.model_validate(
        {
            "vehicle": "demo",
            **cameras,
            "mount": {"pitch_deg": sortie.scenario.pitch_deg},
            "mavlink": {"endpoint": sortie.endpoint},
            "zmq": {"bind": bind, "preview_hz": preview_hz},
            "storage": {"dir": journals},
        }
    )


def _judge(scenario: "Scenario", fires: list[Fire], as_json: bool) -> bool:
    """Print the reports beside the truth. Gives whether everything was found."""
    from rich.console import Console

    from emberhawk.sim.scoring import find_blazes, find_perimeter

    world = scenario.world
    perimeter = find_perimeter(world, fires, scenario.judged_s)
    points = [fire for fire in fires if not (perimeter and fire is perimeter.fire)]
    findings = find_blazes(world, points)
    Console(stderr=as_json).print(_table(world, findings, points))
    mapped = True
    if world.wildfire:
        say(_outline_verdict(perimeter, world.wildfire.towards_deg), error=as_json)
        mapped = perimeter is not None and perimeter.overlap >= LEAST_OVERLAP
    return mapped and all(finding.fire for finding in findings)


def _table(world: "World", findings: list["Finding"], fires: list[Fire]) -> "Table":
    from rich.table import Table

    table = Table("Fire", "True position", "Found at", "Miss", "Radius", "Seen by", box=None)
    for finding in findings:
        truth = "{:.5f}, {:.5f}".format(*world.lat_lon(finding.blaze.east, finding.blaze.north))
        place = finding.fire.position if finding.fire else None
        if finding.fire is None or place is None:
            table.add_row("-", truth, "not found")
            continue
        table.add_row(
            str(finding.fire.id),
            truth,
            f"{place.lat:.5f}, {place.lon:.5f}",
            f"{finding.miss_m:.1f} m",
            f"{place.error_m:.1f} m",
            "+".join(finding.fire.sensors),
        )
    found = {finding.fire.id for finding in findings if finding.fire}
    for fire in fires:
        if fire.id not in found:
            table.add_row(str(fire.id), "no such fire")
    return table


def _outline_verdict(perimeter: "Perimeter | None", towards_deg: float) -> str:
    if perimeter is None:
        return "The growing fire got no outline."
    fire = perimeter.fire
    growth = f"grew towards {fire.growth.azimuth_deg:03.0f}°" if fire.growth else "showed no growth"
    return (
        f"Fire {fire.id} has {(fire.area_m2 or 0) / 1e4:.2f} ha and {growth}; the truth is "
        f"{perimeter.true_area_m2 / 1e4:.2f} ha and {towards_deg:03.0f}°. "
        f"The outlines overlap by {perimeter.overlap:.2f}."
    )
