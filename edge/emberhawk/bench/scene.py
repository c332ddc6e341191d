"""A recording to measure on: both cameras of an aircraft that hovers before a fire."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from emberhawk.frames import Array, Camera
from emberhawk.sim.flight import Eye, straight, turned
from emberhawk.sim.render import Renderer
from emberhawk.sim.sortie import PITCH_DEG, WORLD

HEIGHT_M = 70.0
HOVER = straight(WORLD.point(-10, 112, HEIGHT_M), heading=0, speed=0)
LENSES: dict[Camera, tuple[float, tuple[int, int], int]] = {  # field of view, size, rate
    "rgb": (60.0, (1280, 720), 30),
    "thermal": (50.0, (640, 512), 9),
}


def film(folder: Path, seconds: int) -> dict[str, dict[str, Any]]:
    """Write the recording into a folder. Gives the settings that go with it."""
    renderer = Renderer(WORLD)
    video = folder / "rgb.mp4"
    stills = folder / "thermal"
    _, size, rate = LENSES["rgb"]
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
    for picture in _pictures(renderer, "rgb", seconds):
        writer.write(picture)
    writer.release()
    stills.mkdir()
    for index, picture in enumerate(_pictures(renderer, "thermal", seconds)):
        cv2.imencode(".tiff", picture)[1].tofile(stills / f"{index}.tiff")
    sources = {"rgb": video, "thermal": stills}
    sections: dict[str, dict[str, Any]] = {
        camera: {"source": str(sources[camera]), "hfov_deg": hfov, "fps": fps}
        for camera, (hfov, _, fps) in LENSES.items()
    }
    sections["mount"] = {"pitch_deg": PITCH_DEG}
    sections["storage"] = {"dir": str(folder / "journal")}
    return sections


def _pictures(renderer: Renderer, camera: Camera, seconds: int) -> Iterator[Array]:
    """Drawing is slow, so a second and a bit is played forwards and backwards."""
    hfov, size, rate = LENSES[camera]
    draw = renderer.rgb if camera == "rgb" else renderer.thermal
    drawn = []
    for index in range(rate + 2):
        state = HOVER(index / rate)
        eye = Eye(state.position, turned(state.axes(), 0, PITCH_DEG), hfov, size)
        drawn.append(draw(eye, index / rate))
    loop = drawn + drawn[-2:0:-1]
    return (loop[index % len(loop)] for index in range(seconds * rate))
