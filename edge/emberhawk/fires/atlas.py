"""An incident's fires by number, and by place."""

import math
from collections.abc import Iterable

import numpy as np

from emberhawk.fires.record import FireRecord
from emberhawk.geo.earth import offset
from emberhawk.geo.looks import Estimate

LEAST_METRES_PER_DEGREE = 110_000  # of latitude


class Atlas(dict[int, FireRecord]):
    """Call `file` after a record's place may have changed."""

    def __init__(self, known: Iterable[FireRecord] = ()) -> None:
        super().__init__()
        self._rows = np.full((1, 3), np.nan)  # by number: latitude, longitude, reach in metres
        self._bearings_only: set[int] = set()
        self._last = 0
        self.file(*known)

    def new(self) -> FireRecord:
        self.file(record := FireRecord(id=self._last + 1))
        return record

    def file(self, *records: FireRecord) -> None:
        for record in records:
            self[record.id], self._last, place = record, max(self._last, record.id), record.place
            if record.id >= len(self._rows):
                self._rows = np.vstack([self._rows, np.full((record.id + 1, 3), np.nan)])
            row = (place.lat, place.lon, place.radius_m + place.size_m) if place else np.nan
            self._rows[record.id] = row
            self._bearings_only.discard(record.id)
            if record.sightlines and not (place or record.merged_into):
                self._bearings_only.add(record.id)

    def bearings_only(self) -> list[FireRecord]:
        return [self[number] for number in sorted(self._bearings_only)]

    def nearby(self, lat: float, lon: float, within_m: float) -> list[tuple[FireRecord, Estimate]]:
        """The placed fires whose own circles come within the distance, nearest first."""
        reach = within_m + self._rows[:, 2]
        north, east = np.abs(self._rows[:, 0] - lat), np.abs(self._rows[:, 1] - lon)
        east = np.minimum(east, 360 - east) * math.cos(math.radians(min(abs(lat) + 1, 90)))
        band = np.flatnonzero(np.maximum(north, east) * LEAST_METRES_PER_DEGREE <= reach)
        distances = np.hypot(*offset(lat, lon, self._rows[band, :2]).T)
        order = np.argsort(distances, kind="stable")
        near = (self[n] for n in band[order][(distances <= reach[band])[order]].tolist())
        return [(record, place) for record in near if (place := record.place)]
