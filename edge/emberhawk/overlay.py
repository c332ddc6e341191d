"""`scan --video-out`: the recording with boxes, fire numbers and the gate's score."""

from pathlib import Path

import cv2
import numpy as np

from emberhawk.capture.display import viewable
from emberhawk.errors import InputError
from emberhawk.frames import Array, Camera, Frame
from emberhawk.offline import Replay

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
MIN_HEIGHT = 360
MAX_HEIGHT = 1080
SHOWN_S = 0.6
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
GREY = (190, 190, 190)
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_FOR_HEIGHT = 720  # it has its own size in a picture this high
COLOURS = {"fire": (0, 220, 255), "smoke": (255, 220, 0)}


class VideoOut:
    """Writes the marked video. Several cameras stand side by side, at the fastest one's rate."""

    def __init__(self, path: Path, replay: Replay) -> None:
        if path.suffix.lower() not in CODECS:
            raise InputError(f"{path}: the name must end in {', '.join(CODECS)}")
        if not str(path.absolute()).isprintable():  # OpenCV crashes on undecodable names
            raise InputError(f"{path}: the name is not plain UTF-8 text")
        inputs = [Path(source.name) for source in replay.sources.values()]
        if path.exists() and any(each.exists() and each.samefile(path) for each in inputs):
            raise InputError(f"{path}: this is the recording itself; name another file")
        self._path = path
        self._replay = replay
        self._fps = max(source.fps for source in replay.sources.values())
        self._frames: dict[Camera, Frame] = {}
        self._sizes: dict[Camera, tuple[int, int]] = {}
        self._writer: cv2.VideoWriter | None = None
        self._written = 0

    def add(self, frame: Frame) -> None:
        """Take a frame that the pipeline has seen, and write the pictures that are due."""
        self._frames[frame.camera] = frame.kept()
        due = round(frame.t * self._fps) + 1
        if len(self._frames) < len(self._replay.sources) or self._written >= due:
            return
        writer = self._writer or self._open()
        picture = np.hstack([self._panel(self._frames[camera]) for camera in self._sizes])
        for _ in range(self._written, due):  # repeats keep a variable frame rate in step
            writer.write(picture)
        self._written = due

    def close(self) -> None:
        if self._writer:
            self._writer.release()

    def _open(self) -> cv2.VideoWriter:
        shapes = {camera: self._frames[camera].pixels.shape for camera in self._replay.sources}
        tallest = max(shape[0] for shape in shapes.values())
        height = min(max(tallest, MIN_HEIGHT), MAX_HEIGHT) // 2 * 2
        self._sizes = {camera: _panel_size(shape, height) for camera, shape in shapes.items()}
        size = (sum(width for width, _ in self._sizes.values()), height)
        codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
        self._writer = cv2.VideoWriter(str(self._path.absolute()), codec, self._fps, size)
        if not self._writer.isOpened():
            raise InputError(f"{self._path}: cannot write a video there")
        return self._writer

    def _panel(self, frame: Frame) -> Array:
        width, height = self._sizes[frame.camera]
        panel = cv2.resize(viewable(frame.pixels), (width, height))
        pipeline = self._replay.pipeline
        named = set()
        for track in pipeline.trackers[frame.camera].tracks:
            if frame.t - track.seen_t > SHOWN_S:
                continue
            x1, y1, x2, y2 = map(int, track.sighting_now((width, height)).box)
            label = track.sighting.label
            colour = COLOURS.get(label, WHITE) if track.fire_id else GREY
            cv2.rectangle(panel, (x1, y1), (x2, y2), colour, 2 if track.fire_id else 1)
            if track.fire_id and (track.fire_id, label) not in named:
                named.add((track.fire_id, label))
                caption = f"#{track.fire_id} {label} {track.sighting.score:.2f}"
                _write(panel, caption, x1, y1, colour)
        gate = pipeline.models.gates.get(frame.camera)
        if gate:
            _write(panel, f"gate {gate.score:.2f}{' FLAG' * gate.flagged}", 0, height, WHITE)
        return panel


def _panel_size(shape: tuple[int, ...], height: int) -> tuple[int, int]:
    """The size of a frame that is scaled to this height. Codecs need an even width."""
    rows, columns = shape[:2]
    return max(round(columns * height / rows / 2), 1) * 2, height


def _write(panel: Array, text: str, x: int, y: int, colour: tuple[int, int, int]) -> None:
    """Write text on a plate that stands on (x, y), kept inside the picture."""
    scale = len(panel) / FONT_FOR_HEIGHT
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    x = max(min(x, panel.shape[1] - width - 6), 0)
    y = min(max(y, height + 8), len(panel))
    cv2.rectangle(panel, (x, y - height - 8), (x + width + 6, y), colour, cv2.FILLED)
    cv2.putText(panel, text, (x + 3, y - 5), FONT, scale, BLACK, 1, cv2.LINE_AA)
