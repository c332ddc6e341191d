"""Draw the README's picture: a simulated flight, as `emberhawk scan --video-out` shows it."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from emberhawk.sim.sortie import Sortie, three_fires

PICTURE = Path(__file__).parent / "detection.jpg"
START_S = 7.5
SECONDS = 2
FPS = 6
JPEG_QUALITY = 85


def film(folder: Path) -> None:
    """Write each camera's frames into a subfolder of its name."""
    sortie = Sortie(three_fires())
    for camera in ("rgb", "thermal"):
        (folder / camera).mkdir()
        for index in range(SECONDS * FPS):
            frame = sortie.picture(camera, START_S + index / FPS)
            cv2.imwrite(str(folder / camera / f"{index}.tiff"), frame.pixels)


def scan(folder: Path) -> Path:
    """Gives the annotated video."""
    settings = f"[rgb]\nfps = {FPS}\nhfov_deg = 60\n[thermal]\nfps = {FPS}\nhfov_deg = 50\n"
    (folder / "rig.toml").write_text(settings)
    options = ["--config", "rig.toml", "--rgb", "rgb", "--thermal", "thermal"]
    command = [sys.executable, "-m", "emberhawk", "scan", *options, "--video-out", "seen.avi"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "seen.avi"


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        film(Path(name))
        video = cv2.VideoCapture(str(scan(Path(name))))
        video.set(cv2.CAP_PROP_POS_FRAMES, video.get(cv2.CAP_PROP_FRAME_COUNT) - 1)
        cv2.imwrite(str(PICTURE), video.read()[1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
