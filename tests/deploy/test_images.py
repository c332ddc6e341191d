"""What can be run of the images without a Docker engine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomli
import yaml
from boards import CHECKOUT, DEPLOY, write
from typer.main import get_command

from emberhawk.cli.app import app

DOCKER = CHECKOUT / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
PROJECT = tomli.loads((CHECKOUT / "pyproject.toml").read_text())


def last(dockerfile, instruction):
    found = re.findall(rf"^{instruction} (.*)", dockerfile.read_text(), re.MULTILINE)
    return json.loads(found[-1]) if found else []


def test_the_context_holds_all_that_the_images_are_built_from():
    let_in = re.findall(r"^!(.*)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)
    steps = "".join(file.read_text() for file in DOCKER.glob("Dockerfile.*"))
    needed = [
        *re.findall(r"(?:/src/|^COPY )(\w\S+)", steps, re.MULTILINE),
        *PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        *PROJECT["project"]["license-files"],
        PROJECT["project"]["readme"],
        "pyproject.toml",
    ]
    for path in needed:
        assert any(CHECKOUT.glob(path)) and Path(path).parts[0] in let_in, path
    assert set(re.findall(r"/src\[(\w+)", steps)) <= {*PROJECT["project"]["optional-dependencies"]}


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_each_service_starts_a_command_that_exists(service):
    dockerfile = DOCKER / service["build"]["context"] / service["build"]["dockerfile"]
    program, *arguments = last(dockerfile, "ENTRYPOINT") + service.get(
        "command", last(dockerfile, "CMD")
    )
    assert program in PROJECT["project"]["scripts"] or os.access(DOCKER / program, os.X_OK)
    if program != "emberhawk-train":
        get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])


def test_the_aircraft_image_starts_as_the_unit_does_even_if_first_boot_fails(tmp_path):
    unit = (DEPLOY / "system/emberhawk.service").read_text()
    steps = re.findall(r"^ExecStart(?:Pre)?=\S+/bin/(.*)", unit, re.MULTILINE)
    for name in ("emberhawk", "emberhawk-deploy"):
        write(tmp_path / name, f'#!/bin/sh\necho {name} "$@"\nexit 7').chmod(0o755)
    command = [DOCKER / "aircraft-entrypoint", *last(DOCKER / "Dockerfile.jetson", "CMD")]
    done = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == (7, steps)


def test_in_the_aircraft_image_a_hung_service_ends_itself_so_that_docker_restarts_it():
    unit = (DEPLOY / "system/emberhawk.service").read_text()
    (seconds,) = re.findall(r"^WatchdogSec=(\d+)", unit, re.MULTILINE)
    assert f"ENV WATCHDOG_USEC={seconds}000000" in (DOCKER / "Dockerfile.jetson").read_text()
    assert SERVICES["aircraft"]["restart"] == "unless-stopped"
    hangs_holding_the_interpreter = (
        "import ctypes; from emberhawk.links.systemd import notify; "
        "notify('WATCHDOG=1'); ctypes.PyDLL(None).sleep(60)"
    )
    command = [sys.executable, "-c", hangs_holding_the_interpreter]
    done = subprocess.run(command, env=os.environ | {"WATCHDOG_USEC": "1000"}, capture_output=True)
    assert done.returncode == 1 and b"Timeout" in done.stderr
