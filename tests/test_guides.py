"""The guides' commands, run in order on made inputs. Every other page's commands are parsed."""

import re
import shutil
import struct
import subprocess
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
import typer

import passes
from emberhawk.links.codec import Codec
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import straight
from emberhawk.sim.world import Blaze, World
from manual import CHECKOUT, PAGES, blocks, commands
from photographs import write_grid
from running import Served, emberhawk, free_port, started
from scenes import celsius, endless_thermal, meadow, save, thermal_folder, write_video

GUIDES = [
    CHECKOUT / "README.md",
    *sorted(CHECKOUT.glob("docs/guides/*.md")),
    *(CHECKOUT / "docs" / f"{name}.md" for name in ("deploy", "ground", "fleet", "training")),
]
# What a guide's command must match to be only parsed, and why it is not run here.
ONLY_PARSED = {
    r"^emberhawk demo": "it flies in real time; test_demo.py flies it without --wildfire",
    r"^emberhawk build-engines": "it needs a GPU; test_backends.py gives it a fake",
    r"--server-key": "it needs an aircraft's address and keys; test_curve.py makes some",
    r"mqtts://": "it needs a broker; test_mqtt.py starts one",
    r"udpin:": "it needs a radio; test_radio.py simulates one",
    r"^emberhawk-(train|export|refit)": "it takes hours; tests/models runs it on a few pictures",
}
# What a command that never ends says once it works.
READY = {"run": "FIRE 1", "watch": "FIRE 1", "ground": "The map: "}
WRITES = ("--out", "--output", "--video-out")
AIRCRAFT = "tcp://127.0.0.1:5555"
BOARDS_SETTINGS = "/etc/emberhawk/emberhawk.toml"
RIG = """
[rgb]
hfov_deg = 69
[thermal]
source = "thermal"
hfov_deg = 50
[mount]
pitch_deg = -90
[zmq]
bind = "tcp://127.0.0.1:{port}"
"""


def write_tlog(path, seconds):
    world = World()
    utc = 1.785e9
    autopilot = Autopilot(world, straight(world.point(0, 0, 100), 0, 5), Bias(), utc)
    autopilot.intervals |= {"GLOBAL_POSITION_INT": 0.2, "ATTITUDE": 0.2}
    with path.open("wb") as log:
        for t in np.arange(0, seconds, 0.2):
            for message in Codec().parse(autopilot.speak(t)):
                log.write(struct.pack(">Q", round((utc + t) * 1e6)) + message.get_msgbuf())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Every file that a guide takes its reader to have."""
    folder = tmp_path_factory.mktemp("inputs")
    ground = meadow(240, 400)
    frames = [ground[:, left : left + 320].copy() for left in range(12)]
    write_video(folder / "flight.mp4", frames, codec="mpeg4")
    write_tlog(folder / "flight.tlog", seconds=46)
    save(folder / "photo.jpg", ground)
    save(folder / "frame.tiff", celsius())
    thermal_folder(folder / "thermal", count=27)
    write_grid(folder / "card", World(fires=(Blaze(2, 3, 0.25, 200),)), [(0, 0, 0), (0, 8, 0)])
    assert emberhawk("survey", "card", "--out", "flights", cwd=folder).returncode == 0
    shutil.copytree(folder / "flights", folder / "job")
    return folder


@pytest.fixture
def desk(inputs, tmp_path, monkeypatch):
    """A reader's own folder, which is also their home."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "rig.toml").write_text(RIG.format(port=free_port()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def is_run(words):
    return not any(re.search(pattern, " ".join(words)) for pattern in ONLY_PARSED)


def run_to_the_end(arguments):
    result = emberhawk(*arguments)
    assert result.returncode == 0, (arguments, result.stdout, result.stderr)
    assert result.stdout
    for option in set(WRITES) & set(arguments):
        assert Path(arguments[arguments.index(option) + 1]).stat().st_size


def run_until_ready(arguments):
    ready = READY[arguments[0]]
    any_port = ["--port", "0"] if arguments[0] == "ground" else []
    with started(*arguments, *any_port, stdout=subprocess.PIPE) as process:
        line = next((line for line in process.stdout if ready in line), None)
        assert line, arguments
        if any_port:
            with urlopen(line.removeprefix(ready).strip()) as page:
                assert b"Emberhawk" in page.read()


@pytest.mark.parametrize(
    "guide", [each for each in GUIDES if any(map(is_run, commands(each)))], ids=lambda p: p.name
)
def test_a_guides_commands_run(guide, desk):
    if guide.name == "try-it.md":  # it has its reader write the settings
        (desk / "rig.toml").write_text(blocks(guide, "toml")[0])
    if guide.name == "calibration.md":
        passes.record(desk / "flight-0007.mcap", passes.GOOD)
    for words in filter(is_run, commands(guide)):
        with ExitStack() as stack:
            stand_ins = {BOARDS_SETTINGS: "rig.toml"}
            if AIRCRAFT in words:
                source = desk / "endless"
                thermal = {"source": str(source if source.exists() else endless_thermal(source))}
                stand_ins[AIRCRAFT] = stack.enter_context(Served(thermal=thermal)).endpoint
            arguments = [stand_ins.get(word, word) for word in words[1:]]
            if arguments[0] in READY:
                run_until_ready(arguments)
            else:
                run_to_the_end(arguments)


def make_empty_files(arguments):
    """Some options check that their file or folder exists."""
    for path in (Path(word) for word in arguments if re.fullmatch(r"\w[\w./-]*", word)):
        (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize("page", [each for each in PAGES if commands(each)], ids=lambda p: p.name)
def test_every_command_parses(page, tmp_path, monkeypatch):
    """Its options exist, their values are in range, and nothing that it needs is left out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBERHAWK_DATA", str(tmp_path))
    for program, *arguments in commands(page):
        (script,) = entry_points(group="console_scripts", name=program)
        command = typer.main.get_command(import_module(script.module).app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        make_empty_files(arguments)
        command.make_context(program, arguments)
