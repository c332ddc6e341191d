"""Videos, cameras and folders of frames, behind one interface."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from emberhawk.capture.openers import open_video, public_name
from emberhawk.capture.pictures import check_size, list_pictures, read_picture, to_bgr
from emberhawk.capture.stills import is_photograph
from emberhawk.capture.units import check_files_unit, check_unit, sampled
from emberhawk.errors import InputError
from emberhawk.frames import Array, Camera, Frame
from emberhawk.settings import Settings
from emberhawk.settings.cameras import (
    CameraSettings,
    Kind,
    ThermalSettings,
    section_of,
    source_kind,
)

DEFAULT_FPS = {"rgb": 30.0, "thermal": 9.0}
MAX_FPS = 1000  # a stated rate over this is a time base, or nonsense
MAX_BAD_READS = 100  # in a row, before a damaged file counts as ended
# A stated length is an estimate: it may count the sound, or frames that an edit hides.
LENGTH_SLACK_S = 2.0
LENGTH_SLACK_SHARE = 0.2
# H.264, H.265 or JPEGs with no container round them, and so with no times.
BARE_STREAM = re.compile(rb"\x00{2,3}\x01[\x00-\x7f]|\xff\xd8\xff")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """One camera's frames, from a file or as they come.

    A recording's frames are timed from its start; a live source's reader times them itself.
    """

    name: str
    frames: Iterator[Frame]
    fps: float
    length: int | None
    live: bool
    rate_assumed: bool = False


def configured_cameras(settings: Settings) -> dict[Camera, CameraSettings]:
    sections = {camera: own for camera, own in settings.rig.items() if own.source}
    if not sections:
        raise InputError("no source: give --rgb or --thermal, or set rgb.source or thermal.source")
    return sections


def _pixels_for(kind: Kind, decoded: Array) -> Array:
    return to_bgr(decoded) if kind == "rgb" else decoded


def open_source(camera: Camera, settings: CameraSettings) -> Source:
    source = settings.source or ""
    kind = source_kind(source)
    fps = settings.fps or DEFAULT_FPS[settings.kind]
    if kind == "path" and Path(source).is_dir():
        return _open_folder(camera, Path(source), fps, settings)
    if kind == "path" and Path(source).is_file() and is_photograph(Path(source)):
        raise InputError(f"{source}: a photograph, not a video; use emberhawk survey or detect")
    capture = open_video(source, settings)
    name = public_name(source)
    length = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    stated_fps = capture.get(cv2.CAP_PROP_FPS)
    timed = not (kind == "path" and length <= 0 and _is_bare_stream(Path(source)))
    if timed and 0 < stated_fps <= MAX_FPS:
        fps = stated_fps
    rate_assumed = not timed and not settings.fps
    if rate_assumed:
        section = section_of(camera)
        log.warning("%s: holds no times, so %g fps is assumed; set %s.fps", name, fps, section)
    live = not (kind == "path" or (kind == "url" and length > 0))
    frames = _some(_video_frames(camera, settings.kind, capture, name, fps, live, timed), name)
    if isinstance(settings, ThermalSettings) and not live:
        frames = _in_a_sure_unit(frames, name, settings)
    return Source(name, frames, fps, int(length) if length > 0 else None, live, rate_assumed)


def _is_bare_stream(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(BARE_STREAM.match(file.read(5)))


def _open_folder(camera: Camera, folder: Path, fps: float, settings: CameraSettings) -> Source:
    """Played as video, each photograph would show a fire too briefly to confirm it."""
    paths = list_pictures(folder)
    if any(map(is_photograph, sampled(paths))):
        raise InputError(f"{folder}: holds photographs, not a video's frames; use emberhawk survey")
    if not paths and any(path.is_dir() for path in folder.iterdir()):
        raise InputError(f"{folder}: holds only folders; name one, or use emberhawk survey")
    if isinstance(settings, ThermalSettings):
        check_files_unit(paths, settings)
    frames = _some(_folder_frames(camera, settings.kind, paths, fps), str(folder))
    return Source(str(folder), frames, fps, len(paths), live=False)


def _some(frames: Iterator[Frame], name: str) -> Iterator[Frame]:
    first = next(frames, None)
    if first is None:
        raise InputError(f"{name}: holds no readable frame")
    yield first
    yield from frames


def _in_a_sure_unit(
    frames: Iterator[Frame], name: str, settings: ThermalSettings
) -> Iterator[Frame]:
    first = next(frames)
    pixels = first.pixels
    try:
        check_unit([pixels], settings)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    yield first
    yield from frames


def _folder_frames(camera: Camera, kind: Kind, paths: list[Path], fps: float) -> Iterator[Frame]:
    """A damaged picture keeps its place in time, or all after it would get an earlier pose."""
    index = 0
    for place, path in enumerate(paths):
        try:
            pixels = read_picture(path)
        except InputError as error:
            log.warning("skipped %s", error)
            continue
        yield Frame(camera, index, place / fps, _pixels_for(kind, pixels))
        index += 1


@dataclass
class _Grabbed:
    """The frame that a capture holds just now."""

    kind: Kind
    capture: cv2.VideoCapture | None
    name: str
    pixels: Array | None = None

    def __call__(self) -> Array:
        if self.pixels is None:
            assert self.capture, "the next frame has taken its place"
            ok, pixels = self.capture.retrieve()
            if not ok:
                raise InputError(f"{self.name}: a frame is damaged")
            check_size(pixels.shape[1], pixels.shape[0], self.name)
            self.pixels = _pixels_for(self.kind, pixels)
        return self.pixels


def _video_frames(
    camera: Camera,
    kind: Kind,
    capture: cv2.VideoCapture,
    name: str,
    fps: float,
    live: bool,
    timed: bool,
) -> Iterator[Frame]:
    index = bad_reads = 0
    t = -1 / fps
    origin = math.nan
    stated_frames = 0 if live else capture.get(cv2.CAP_PROP_FRAME_COUNT)
    try:
        while bad_reads < (1 if live else MAX_BAD_READS):
            ok = capture.grab()
            bad_reads = 0 if ok else bad_reads + 1
            if ok:
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if timed else index / fps
                if not stamp - origin > t:  # the first frame, or timestamps that stall or restart
                    origin = stamp - (t + 1 / fps)
                t = stamp - origin
                picture = _Grabbed(kind, capture, name)
                yield Frame(camera, index, t, picture)
                picture.capture = None
                index += 1
        if 0 < index < stated_frames:
            _warn_if_cut_short(name, t + 1 / fps, stated_frames / fps)
    finally:
        capture.release()


def _warn_if_cut_short(name: str, read_s: float, stated_s: float) -> None:
    if stated_s - read_s > min(LENGTH_SLACK_S, LENGTH_SLACK_SHARE * stated_s):
        log.warning("%s: damaged or cut short: read %.1f s of %.1f s", name, read_s, stated_s)
