"""The `bench` command."""

from typing import Annotated, Any

import typer

from emberhawk.cli.lines import say_json
from emberhawk.cli.options import Config, Json
from emberhawk.cli.shell import say
from emberhawk.errors import InputError
from emberhawk.runtime.bundle import open_bundle
from emberhawk.settings import load_settings

EACH_FRAME = ("decode", "gate")
LIVE_ROWS = {
    "latency_median_ms": "Capture to message, median, ms",
    "latency_p99_ms": "Capture to message, 99th percentile, ms",
    "looks": "Looks",
    "dropped_frames": "Dropped frames",
    "fires": "Fires announced",
    "cores_busy": "Cores busy",
    "peak_memory_mb": "Peak memory, MB",
}


def bench(
    config: Config = None,
    seconds: Annotated[int, typer.Option(min=2, max=120, help="Of each live run.")] = 15,
    as_json: Json = False,
) -> None:
    """Measure each back end on this board, on a simulated fire in 720p and thermal.

    It opens no camera and no radio. Stop the service first, or you measure both.
    """
    from emberhawk.bench import measure  # pymavlink is slow to import

    settings = load_settings(config)
    open_bundle(settings.models.bundle)  # so that a bad bundle fails at once
    working = []
    causes = []
    say(f"Each back end that works takes about {seconds + 10} s.", error=True)
    for figures in measure(settings, seconds):
        if as_json:
            say_json(figures)
        if "unavailable" in figures:
            causes.append(f"{figures['backend']}: {figures['unavailable']}")
        else:
            working.append(figures)
    if not working:
        raise InputError("; ".join(causes))
    if not as_json:
        _print_table(working)
        for cause in causes:
            say(f"Not measured: {cause}")


def _print_table(results: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table("", *(Column(r["backend"], justify="right") for r in results), box=None)
    for stage in results[0]["stages_ms"]:
        name = f"{stage.capitalize()}, ms a {'frame' if stage in EACH_FRAME else 'run'}"
        table.add_row(name, *(f"{r['stages_ms'][stage]:.2f}" for r in results))
    for key, name in LIVE_ROWS.items():
        table.add_row(name, *("-" if r[key] is None else str(r[key]) for r in results))
    for rail in results[0]["power_w"]:
        table.add_row(f"Power, {rail}, W", *(str(r["power_w"].get(rail, "-")) for r in results))
    if not results[0]["power_w"]:
        table.add_row("Power", *["not reported"] * len(results))
    Console().print(table)
