"""JPEGs of a fire's evidence, and of whole frames."""

import base64
import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from emberhawk.capture.display import viewable
from emberhawk.capture.thermal import decode_heat
from emberhawk.fires.news import SCORE_STEP
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Track
from emberhawk.frames import Array, Frame
from emberhawk.messages import Picture, Sighting, Stamper
from emberhawk.settings import Settings
from emberhawk.settings.cameras import ThermalSettings

LONGEST_SIDE = 480
LEAST_CONTEXT = 64  # pixels on each side of a box
LEAST_CONTEXT_SHARE = 1 / 12  # of the frame's width
QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 80]
DEFLATE = [cv2.IMWRITE_TIFF_COMPRESSION, 8]
CELSIUS_STEPS = 4  # to a degree; rounded so, a TIFF packs to a third
PICTURES_A_LOOK = 40  # so that a thousand new spots do not hold up the next look


class PictureTaker:
    """Gives each fire its best picture from each camera."""

    def __init__(self, kept: Iterable[Picture], settings: Settings) -> None:
        self._settings = settings
        self._scores = {
            (picture.id, picture.camera): max((each.score for each in picture.objects), default=0)
            for picture in kept
        }

    def take(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        registry: Registry,
        stamp: Stamper,
        only_chance: bool,
    ) -> list[Picture]:
        """Pictures of the `tracks`, best first. Unless it is the `only_chance`, some may wait."""
        wanted: dict[int, Sighting] = {}
        for track in tracks:
            number = registry.current(track.fire_id)
            best = self._scores.get((number or 0, frame.camera), -math.inf)
            if number and track.sighting.score >= best + SCORE_STEP:
                wanted.setdefault(number, track.sighting)
        numbers = sorted(wanted, key=lambda number: (number, frame.camera) in self._scores)
        values = self._sensor_values(frame) if numbers else None
        pictures = []
        for number in numbers if only_chance else numbers[:PICTURES_A_LOOK]:
            self._scores[number, frame.camera] = wanted[number].score
            rows, columns = _surroundings(frame.pixels, wanted[number])
            corner = (columns.start, rows.start)
            jpeg, objects = small_jpeg(frame.pixels[rows, columns], [wanted[number]], corner)
            picture = Picture(
                **stamp(frame.t),
                incident=registry.incident,
                id=number,
                camera=frame.camera,
                kind=self._settings.camera(frame.camera).kind,
                objects=objects,
                jpeg=jpeg,
                tiff=None if values is None else _tiff(values[rows, columns]),
            )
            pictures.append(picture)
        return pictures

    def _sensor_values(self, frame: Frame) -> Array | None:
        """Degrees or raw counts, which a JPEG would lose."""
        own = self._settings.camera(frame.camera)
        if not isinstance(own, ThermalSettings) or frame.pixels.dtype == np.uint8:
            return None
        heat = decode_heat(frame.pixels, own)
        if heat.unit == "celsius":
            return np.asarray(np.round(heat.values * CELSIUS_STEPS) / CELSIUS_STEPS, np.float32)
        return frame.pixels if frame.pixels.dtype == np.uint16 else None


def _surroundings(pixels: Array, sighting: Sighting) -> tuple[slice, slice]:
    """Its picture's rows and columns. Nothing is drawn there, so that it can serve training."""
    low, high = np.reshape(sighting.box, (2, 2))
    margin = max((high - low).max() / 2, LEAST_CONTEXT, pixels.shape[1] * LEAST_CONTEXT_SHARE)
    left, top = (low - margin).clip(0).astype(int).tolist()
    right, bottom = (high + margin).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _tiff(values: Array) -> str:
    return base64.b64encode(cv2.imencode(".tiff", values, DEFLATE)[1].tobytes()).decode()


def small_jpeg(
    pixels: Array, sightings: list[Sighting], corner: tuple[int, int] = (0, 0)
) -> tuple[bytes, list[Sighting]]:
    """A JPEG of these pixels, and the sightings in its own pixels."""
    scale = min(LONGEST_SIDE / max(pixels.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    picture = cv2.resize(viewable(pixels), size, interpolation=cv2.INTER_AREA)
    boxes = (((np.array(s.box) - np.tile(corner, 2)) * scale).round(1) for s in sightings)
    moved = [
        s.model_copy(update={"box": tuple(box.tolist())})
        for s, box in zip(sightings, boxes, strict=True)
    ]
    return cv2.imencode(".jpg", picture, QUALITY)[1].tobytes(), moved
