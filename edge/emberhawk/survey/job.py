"""A survey: each photograph goes through the pipeline's core with the pose in its own tags."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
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
from emberhawk.storage.entries import Entry
from emberhawk.survey.card import Shot, warn_of
from emberhawk.survey.pose import NO_GROUND, NO_LENS, NO_POSITION, poses_of
from emberhawk.survey.shots import Examined, Unreadable
from emberhawk.survey.workers import examine_all

LEAST_GAP_S = 1.0  # the journal keeps one footprint a second, and cameras' clocks tick no finer

log = logging.getLogger(__name__)


class Survey:
    """Yields the messages of each shot in turn, and last the outlines and the summary.

    It looks for hotspots as mop-up does, unless the settings name a profile.
    """

    def __init__(self, settings: Settings, shots: list[Shot], out: Path | None = None) -> None:
        if "profile" not in settings.model_fields_set:
            settings = settings.model_copy(update={"profile": "mopup"})
        check_files_unit([shot.converted or shot.path for shot in shots], settings.thermal)
        self.unreadable = 0
        self._settings = settings
        self._shots = shots
        self._out = out
        self._writer: BatchWriter | None = None
        self._stamp = Stamper(settings.vehicle)
        self._t = -LEAST_GAP_S
        self._start = min((shot.tags.clock for shot in shots if shot.tags.clock), default=None)
        self._noted: dict[str, list[Path]] = defaultdict(list)
        models = Models(finders=dict.fromkeys(KINDS, lambda _: []))  # the workers do the looking
        record = self._record if out else None
        self._pipeline = Pipeline(_for_photographs(settings), models, self._stamp, record)
        self._pipeline.locator.gimbal_heard = True
        for fault in self._pipeline.locator.faults.values():
            raise InputError(fault)

    def __iter__(self) -> Iterator[list[Message]]:
        if self._out:
            self._set_clock(self._shots[0].tags.utc, 0)
            self._writer = BatchWriter(self._out, self._stamp.vehicle, self._stamp.time(0))
            self._pipeline.begin(self._writer.incident)
        try:
            results = examine_all(self._shots, self._settings)
            for index, (shot, result) in enumerate(zip(self._shots, results, strict=True)):
                yield self._take(index, shot, result)
            outlines = self._pipeline.finish(self._t)
        finally:
            self._close_journal()
        for note, files in self._noted.items():
            warn_of(files, note)
        if self._pipeline.looks:
            yield [*outlines, self._pipeline.summary(self._t)]

    def _take(self, index: int, shot: Shot, result: Examined | Unreadable) -> list[Message]:
        if isinstance(result, Unreadable):
            self.unreadable += 1
            log.warning("skipped %s", result.cause)
            return []
        self._t = max(self._seconds_in(shot), self._t + LEAST_GAP_S)
        self._set_clock(shot.tags.utc, self._t)
        aimed = self._place(shot, result)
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

    def _place(self, shot: Shot, result: Examined) -> bool:
        """Gives the locator this picture's pose alone, and notes what stands in the way.

        Says whether the locator now knows where the camera pointed.
        """
        locator = self._pipeline.locator
        locator.poses, missing = poses_of(shot.tags, result.optics, self._t, self._settings)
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

    def _seconds_in(self, shot: Shot) -> float:
        if self._start is None or shot.tags.clock is None:
            return -math.inf
        return (shot.tags.clock - self._start).total_seconds()

    def _set_clock(self, utc: datetime | None, t: float) -> None:
        self._stamp.utc_offset = utc.timestamp() - t if utc else None

    def _record(self, entry: Entry) -> None:
        if self._writer:
            self._writer.record(entry)

    def _close_journal(self) -> None:
        """A survey that examined nothing leaves no journal: it would read as a clear flight."""
        if self._writer:
            with closing(self._writer):
                if self._pipeline.looks:
                    self._writer.write(self._stamp.time(self._t))


def _for_photographs(settings: Settings) -> Settings:
    """Tags give the pose at the very exposure, and the workers have decoded the heat."""
    prompt = {"delay_s": 0.0, "mount": None}
    thermal = settings.thermal.model_dump(exclude_unset=True) | prompt
    changes = {
        "rgb": settings.rgb.model_copy(update=prompt),
        "thermal": StandardThermal.model_validate(thermal),
        "mount": MountSettings(kind="gimbal"),
    }
    return settings.model_copy(update=changes)
