"""A survey: each photograph goes through the pipeline's core with the pose in its own tags."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np

from emberhawk.capture.thermal import StandardThermal
from emberhawk.capture.units import check_files_unit
from emberhawk.errors import InputError
from emberhawk.frames import Frame
from emberhawk.geo.poses import Series
from emberhawk.messages import Detection, Message, Stamper
from emberhawk.perception.models import Models
from emberhawk.pipeline import Pipeline
from emberhawk.settings import Settings
from emberhawk.settings.cameras import KINDS
from emberhawk.settings.location import MountSettings
from emberhawk.storage.batch_writer import BatchWriter
from emberhawk.survey.card import Photograph, warn_of
from emberhawk.survey.examination import Examined, Unreadable
from emberhawk.survey.pose import NO_GROUND, NO_LENS, NO_POSITION, poses_of
from emberhawk.survey.workers import examine_all

LEAST_GAP_S = 1.0  # the journal keeps one footprint a second, and cameras' clocks tick no finer

log = logging.getLogger(__name__)


class Survey:
    """One run over a card. It yields each photograph's messages, then the outlines and summary.

    It looks for hotspots as mop-up does, unless the settings name a profile.
    """

    def __init__(
        self, settings: Settings, photographs: list[Photograph], out: Path | None = None
    ) -> None:
        if "profile" not in settings.model_fields_set:
            settings = settings.model_copy(update={"profile": "mopup"})
        check_files_unit(
            [photograph.converted or photograph.path for photograph in photographs],
            settings.thermal,
        )
        self.unreadable = 0
        self._settings = settings
        self._photographs = photographs
        self._writer = BatchWriter(out, settings.vehicle) if out else None
        self._stamp = Stamper(settings.vehicle)
        self._t = -LEAST_GAP_S
        self._start = min(
            (photograph.tags.clock for photograph in photographs if photograph.tags.clock),
            default=None,
        )
        self._noted: dict[str, list[Path]] = defaultdict(list)
        models = Models(finders=dict.fromkeys(KINDS, lambda _: []))  # the workers do the looking
        record = self._writer.record if self._writer else None
        self._pipeline = Pipeline(_for_photographs(settings), models, self._stamp, record)
        self._pipeline.locator.gimbal_heard = True
        for fault in self._pipeline.locator.faults.values():
            raise InputError(fault)

    def __iter__(self) -> Iterator[list[Message]]:
        if self._writer:
            self._set_clock(self._photographs[0].tags.utc, 0)
            self._pipeline.begin(self._writer.open(self._stamp.time(0)))
        try:
            results = examine_all(self._photographs, self._settings)
            for index, (photograph, result) in enumerate(
                zip(self._photographs, results, strict=True)
            ):
                yield self._take(index, photograph, result)
            outlines = self._pipeline.finish(self._t)
        finally:
            if self._writer:
                self._writer.close(self._stamp.time(self._t), bool(self._pipeline.looks))
        for note, files in self._noted.items():
            warn_of(files, note)
        if self._pipeline.looks:
            yield [*outlines, self._pipeline.summary(self._t)]

    def _take(
        self, index: int, photograph: Photograph, result: Examined | Unreadable
    ) -> list[Message]:
        if isinstance(result, Unreadable):
            self.unreadable += 1
            log.warning("skipped %s", result.cause)
            return []
        self._t = max(self._seconds_in(photograph), self._t + LEAST_GAP_S)
        self._set_clock(photograph.tags.utc, self._t)
        aimed = self._place(photograph, result)
        pixels = result.pixels
        if pixels is None:  # only its size matters
            pixels = np.broadcast_to(np.uint8(0), (*result.optics.size[::-1], 3))
        frame = Frame(result.optics.camera, index, self._t, pixels)
        name = str(result.file).encode(errors="replace").decode()  # JSON holds only Unicode
        messages = self._pipeline.take_still(frame, result.sightings, name, result.smallest_px)
        if aimed and not any(isinstance(each, Detection) and each.footprint for each in messages):
            self._noted[NO_GROUND].append(result.file)
        if self._writer:
            self._writer.write_if_due(self._stamp.time(self._t))
        return messages

    def _place(self, photograph: Photograph, result: Examined) -> bool:
        """Gives the locator this picture's pose alone, and notes what stands in the way.

        Says whether the locator now knows where the camera pointed.
        """
        locator = self._pipeline.locator
        locator.poses, missing = poses_of(photograph.tags, result.optics, self._t, self._settings)
        notes = [result.note, *(f"{each}; its ground is not counted" for each in result.doubts)]
        if missing == NO_POSITION:
            found = len(result.sightings) or "nothing"
            log.warning("%s: %s, so it is on no map; %s found", result.file, missing, found)
        else:
            problems = locator.problems(self._t)
            notes += [missing, *(each.text for each in problems if each.subject == "terrain")]
        for note in filter(None, notes):
            self._noted[note].append(result.file)
        if result.doubts and not result.sightings:
            locator.poses.aims = Series()  # so that it does not count against a known fire either
            return False
        return missing in (None, NO_LENS)

    def _seconds_in(self, photograph: Photograph) -> float:
        if self._start is None or photograph.tags.clock is None:
            return -math.inf
        return (photograph.tags.clock - self._start).total_seconds()

    def _set_clock(self, utc: datetime | None, t: float) -> None:
        self._stamp.utc_offset = utc.timestamp() - t if utc else None


def _for_photographs(settings: Settings) -> Settings:
    """The pipeline's settings: tags give the pose at the very exposure, and heat is decoded."""
    from_tags = {"delay_s": 0.0, "mount": None}
    thermal = settings.thermal.model_dump(exclude_unset=True) | from_tags
    changes = {
        "rgb": settings.rgb.model_copy(update=from_tags),
        "thermal": StandardThermal.model_validate(thermal),
        "mount": MountSettings(kind="gimbal"),
    }
    return settings.model_copy(update=changes)
