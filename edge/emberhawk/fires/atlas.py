"""An incident's fires by number, and by place."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np

from emberhawk.fires.record import FireRecord
from emberhawk.geo.earth import offset
from emberhawk.geo.looks import Estimate

LEAST_RADIUS_M = 6.3e6  # of the earth's curve, so that no distance is overstated
CUBE_M, SMALL_M = 200.0, 30.0  # a fire that reaches no further than this is filed in a cube

Cube = tuple[int, ...]
EVERYWHERE: Cube = ()


def in_cubes(lat: float, lon: float) -> list[float]:
    """From the earth's centre, so that the poles and the date line are like anywhere else."""
    lat, lon = math.radians(lat), math.radians(lon)
    direction = math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)
    return [each * LEAST_RADIUS_M / CUBE_M for each in direction]


class Atlas(dict[int, FireRecord]):
    """Call `file` after a record's place may have changed."""

    def __init__(self, known: Iterable[FireRecord] = ()) -> None:
        super().__init__()
        self._rows = np.full((1, 3), np.nan)  # by number: latitude, longitude, reach in metres
        self._bearings_only: set[int] = set()
        self._cubes: dict[Cube, set[int]] = defaultdict(set)
        self._cube_of: dict[int, Cube] = {}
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
            self._file_in_cube(record.id, place)
            self._bearings_only.discard(record.id)
            if record.sightlines and not (place or record.merged_into):
                self._bearings_only.add(record.id)

    def bearings_only(self) -> list[FireRecord]:
        return [self[number] for number in sorted(self._bearings_only)]

    def nearby(self, lat: float, lon: float, within_m: float) -> list[tuple[FireRecord, Estimate]]:
        """The placed fires whose own circles come within the distance, nearest first."""
        numbers = np.array(sorted(self._around(lat, lon, within_m)), int)
        rows = self._rows[numbers]
        distances = np.hypot(*offset(lat, lon, rows[:, :2]).T)
        order = np.argsort(distances, kind="stable")
        near = (
            self[n] for n in numbers[order][(distances <= within_m + rows[:, 2])[order]].tolist()
        )
        return [(record, place) for record in near if (place := record.place)]

    def _file_in_cube(self, number: int, place: Estimate | None) -> None:
        self._cubes[self._cube_of.pop(number, EVERYWHERE)].discard(number)
        if place:
            small = place.radius_m + place.size_m <= SMALL_M
            cube = tuple(map(math.floor, in_cubes(place.lat, place.lon))) if small else EVERYWHERE
            self._cube_of[number] = cube
            self._cubes[cube].add(number)

    def _around(self, lat: float, lon: float, within_m: float) -> Iterable[int]:
        """All that may be near, at a cost that does not grow with the fires elsewhere."""
        if not (span := (within_m + SMALL_M) / CUBE_M) < 3:
            return self._cube_of
        axes = (range(math.floor(x - span), math.floor(x + span) + 1) for x in in_cubes(lat, lon))
        return (n for cube in (EVERYWHERE, *product(*axes)) for n in self._cubes.get(cube, ()))
