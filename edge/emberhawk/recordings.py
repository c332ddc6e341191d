"""A recorded flight as the pipeline's input: its settings, its cameras and its telemetry."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from emberhawk.capture.sources import Source
from emberhawk.errors import InputError
from emberhawk.frames import Camera, Frame
from emberhawk.settings import Settings, load_settings
from emberhawk.settings.cameras import KINDS, CameraSettings, section_of
from emberhawk.settings.section import SettingsError
from emberhawk.storage.recording import TELEMETRY, Recording, decode_frame
from emberhawk.telemetry.logs import Records

# What decides which fires are found, and where. Sources and links may hold passwords.
KEPT_SECTIONS = {"vehicle", "profile", "rgb", "thermal", "mount", "terrain", "errors", "fires"}
KEPT_SECTIONS |= {"cameras", "gate", "schedule"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedFlight:
    """A recording, ready for the pipeline. Each source, and the telemetry, can be played once."""

    settings: Settings
    sources: dict[Camera, Source]
    telemetry: Records | None


def settings_to_keep(settings: Settings) -> dict[str, Any]:
    secret: dict[str, Any] = {kind: {"source"} for kind in KINDS}
    secret["cameras"] = {camera: {"source"} for camera in settings.cameras}
    kept = settings.model_dump(include=KEPT_SECTIONS, exclude=secret, exclude_unset=True)
    return kept | {"vehicle": settings.vehicle}


def open_flight(path: Path, config: Path | None = None) -> RecordedFlight:
    """Open it with the settings that it was flown with, unless `config` names others."""
    recording = Recording(path)
    settings = load_settings(config) if config else _flown_settings(recording)
    topics = recording.topics()
    for topic in topics:
        if topic != TELEMETRY and topic not in settings.rig:
            raise InputError(f"{path}: holds a camera that needs [{section_of(topic)}] in --config")
    sources = {}
    for camera in settings.rig:
        source = _source(recording, camera) if camera in topics else None
        if source:
            sources[camera] = source
    if not sources:
        raise InputError(f"{path}: holds no frame")
    telemetry = _telemetry(recording) if TELEMETRY in topics else None
    return RecordedFlight(settings, sources, telemetry)


def _flown_settings(recording: Recording) -> Settings:
    """Those that the recording holds, without any file that is not on this computer."""
    tree = {name: value for name, value in recording.settings.items() if name in KEPT_SECTIONS}
    try:
        flown = load_settings(None, **tree)
    except SettingsError as error:
        raise InputError(f"{recording.path}: in its settings, {error}; give --config") from None
    if _is_missing(flown.terrain.file, "terrain.file"):
        level = flown.terrain.model_copy(update={"file": None})
        flown = flown.model_copy(update={"terrain": level})
    return flown.with_cameras(_without_missing_calibration)


def _without_missing_calibration(camera: CameraSettings) -> CameraSettings:
    if _is_missing(camera.calibration, f"the {camera.kind} camera's calibration"):
        return camera.model_copy(update={"calibration": None})
    return camera


def _is_missing(file: str | None, what: str) -> bool:
    """Whether a file that the settings name is not on this computer. If so, it warns."""
    if file is None or Path(file).is_file():
        return False
    log.warning("doing without %s, since %s is not here; see --config", what, file)
    return True


def _source(recording: Recording, camera: Camera) -> Source | None:
    times = [item.t for item in recording.items(camera)]
    frames = _frames(recording, camera)
    first = next(frames, None)
    if first is None:
        return None
    span_s = times[-1] - times[0]
    fps = (len(times) - 1) / span_s if span_s > 0 else 1
    return Source(str(recording.path), chain([first], frames), fps, len(times), live=False)


def _frames(recording: Recording, camera: Camera) -> Iterator[Frame]:
    for item in recording.items(camera):
        pixels = decode_frame(item.content)
        if pixels is None:
            log.warning("%s: %s frame %d is damaged", recording.path, camera, item.index)
        else:
            yield Frame(camera, item.index, item.t, pixels)


def _telemetry(recording: Recording) -> Records:
    from emberhawk.telemetry.tlog import decode_packet, new_codec  # pymavlink is slow to import

    codec = new_codec()
    for item in recording.items(TELEMETRY):
        message = decode_packet(codec, item.content)
        if message:
            yield item.t, message
