"""Fires by place, at a cost that does not grow with the fires elsewhere."""

import numpy as np
import shapely

from emberhawk.fires.observation import Place
from emberhawk.geo.earth import metres_per_degree

SLACK_M = 5.0  # a place may shift or swell this much before it is filed again
MOST_LOOSE = 48  # shapely's tree cannot be changed, so new boxes wait beside it until this many

Box = tuple[float, float, float, float]


class PlaceIndex:
    """Finds the fires near a point.

    It keeps boxes in degrees, with longitudes counted from the first, so the date line is no edge.
    """

    def __init__(self) -> None:
        self._meridian: float | None = None
        self._boxes: dict[int, Box] = {}
        self._loose: dict[int, Box] = {}
        self._tree = shapely.STRtree([])
        self._in_tree = np.zeros(0, int)

    def file(self, number: int, place: Place | None) -> None:
        """Put a fire at its place, or take it out if it has none."""
        if place is None:
            self._boxes.pop(number, None)
            self._loose.pop(number, None)
            return
        reach = place.size_m + place.error_m
        filed = self._boxes.get(number)
        if filed and _holds(filed, self._box(place.lat, place.lon, reach)):
            roomiest = self._box(place.lat, place.lon, 2 * (reach + SLACK_M))
            if _holds(roomiest, filed):
                return
        box = self._box(place.lat, place.lon, reach + SLACK_M)
        self._boxes[number] = box
        self._loose[number] = box

    def near(self, lat: float, lon: float, within_m: float) -> set[int]:
        """The fires whose size and error reach to within the distance, and a few more."""
        if len(self._loose) > MOST_LOOSE:
            self._rebuild()
        box = self._box(lat, lon, within_m)
        found = set(self._in_tree[self._tree.query(shapely.box(*box))].tolist())
        found.update(number for number, loose in self._loose.items() if _overlap(box, loose))
        return found & self._boxes.keys()

    def _rebuild(self) -> None:
        self._in_tree = np.array(list(self._boxes))
        self._tree = shapely.STRtree(shapely.box(*np.array(list(self._boxes.values())).T))
        self._loose = {}

    def _box(self, lat: float, lon: float, reach_m: float) -> Box:
        if self._meridian is None:
            self._meridian = lon
        east = (lon - self._meridian + 180) % 360 - 180
        per_lon, per_lat = metres_per_degree(lat)
        half_width = reach_m / max(per_lon, 1e-6)
        half_height = reach_m / per_lat
        return east - half_width, lat - half_height, east + half_width, lat + half_height


def _holds(outer: Box, inner: Box) -> bool:
    starts_before = outer[0] <= inner[0] and outer[1] <= inner[1]
    return starts_before and outer[2] >= inner[2] and outer[3] >= inner[3]


def _overlap(one: Box, other: Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
