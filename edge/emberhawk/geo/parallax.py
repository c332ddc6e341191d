"""Heights from several views: as the aircraft moves, the rays to a fire cross where it lies."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.casting import MIN_CLEARANCE_M, PIXEL_NOISE, Heights
from emberhawk.geo.earth import offset
from emberhawk.geo.ground import Level
from emberhawk.geo.plane import Plane
from emberhawk.geo.view import Targets, View

LEAST_RAYS = 4
MOST_RAYS = 24  # then every other one is dropped
STEADY_RAYS = 7  # fewer can be far out together, so they yield to a height that was solved nearby
INDEPENDENT_RAYS = 3  # neighbouring rays share their errors, so no fan is worth more than this
LEAST_STEP_M = 1.0  # a ray from about the same place says nothing new
LONGEST_PAUSE_S = 2.0  # after this long, a track may have found something else
LEAST_DIP = 0.1  # the sine of the flattest ray that is used
WORST_GPS_M = 8.0
WORST_ERROR = 0.2  # of the height: with a larger error it counts as unsolved
STRAY = 3.0  # rays that miss by this many times their noise are not all to one thing
SCALE_ERROR = 0.02  # of the height: what a slightly wrong lens or tilt does to any fan
STEEP = 1.5  # times `terrain.slope`: a solved height is most needed where the ground is steep
CELL_DEG = 0.0003  # one height is kept in each cell
BLOCK_DEG = 0.005  # and found by its block
NEAREST_HEIGHTS = 64
FAN_DISAGREES = 3  # a fan overrules a guess that is this many of its errors away
KNOWN_DISAGREES = 2  # a known height overrules level ground that is this many of its errors away

Cell = tuple[int, int]


@dataclass(frozen=True)
class SolvedHeight:
    """A fire's height on the scale of `View.altitude_m`, with one standard deviation."""

    altitude_m: float
    error_m: float


@dataclass(frozen=True)
class _Ray:
    """One ray of a fan. Points are complex numbers: east, and north as the imaginary part."""

    origin: complex
    altitude_m: float
    lean: complex  # its travel for each metre of descent
    noise: float  # of the lean


class RayFan:
    """The rays to one fire during one pass. `height` is None until they cross sharply."""

    def __init__(self, plane: Plane) -> None:
        self.height: SolvedHeight | None = None
        self.plane = plane
        self._rays: list[_Ray] = []
        self._t = -math.inf

    @property
    def is_young(self) -> bool:
        return len(self._rays) < STEADY_RAYS

    def add(self, t: float, origin: Array, altitude_m: float, ray: Array, error: float) -> None:
        """Take a ray and solve again. `origin` is on the fan's plane, and `error` in radians."""
        if t - self._t > LONGEST_PAUSE_S:
            self._rays = []
            self.height = None
        self._t = t
        east, north, up = ray.tolist()
        start = complex(*origin)
        if self._rays and abs(start - self._rays[-1].origin) < LEAST_STEP_M:
            return
        if len(self._rays) >= MOST_RAYS:
            self._rays = self._rays[::2]
        self._rays.append(_Ray(start, altitude_m, complex(east, north) / -up, error / up**2))
        self.height = _crossing(self._rays) if len(self._rays) >= LEAST_RAYS else None


def _crossing(rays: list[_Ray]) -> SolvedHeight | None:
    """Each ray meets the height h at `origin + lean * (altitude - h)`; the best h makes them agree.

    The fit runs along the origins, which are known well. Along the leans, their noise would pull
    the height up towards the aircraft.
    """
    count = len(rays)
    top = rays[-1].altitude_m
    origins = _centred([ray.origin for ray in rays])
    leans = _centred([ray.lean for ray in rays])
    at_top = _centred([ray.origin + ray.lean * (ray.altitude_m - top) for ray in rays])
    parallax = -_dot(origins, leans)
    if parallax <= 0:
        return None
    clearance = _dot(origins, at_top) / parallax
    if clearance < MIN_CLEARANCE_M:
        return None
    misses = [point + lean * clearance for point, lean in zip(at_top, leans, strict=True)]
    scatter = math.sqrt(_dot(misses, misses) / (count - 2))
    expected = clearance * sum(ray.noise for ray in rays) / count
    if scatter > STRAY * expected:
        return None
    baseline = math.sqrt(_dot(origins, origins) / count * INDEPENDENT_RAYS)
    share = math.hypot(max(scatter, expected) / baseline, SCALE_ERROR)
    return SolvedHeight(top - clearance, share * clearance) if share <= WORST_ERROR else None


def _centred(points: list[complex]) -> list[complex]:
    mean = sum(points) / len(points)
    return [point - mean for point in points]


def _dot(one: list[complex], other: list[complex]) -> float:
    return sum((a * b.conjugate()).real for a, b in zip(one, other, strict=True))


class HeightSolver:
    """Without a terrain file, solves fires' heights, and takes them for the ground round about."""

    def __init__(self) -> None:
        self._blocks: dict[Cell, dict[Cell, tuple[float, ...]]] = defaultdict(dict)

    def remember(self, lat: float, lon: float, height: SolvedHeight) -> None:
        """Keep a height, for whatever is seen near this place later."""
        cell = _cell(lat, lon, CELL_DEG)
        block = self._blocks[_cell(lat, lon, BLOCK_DEG)]
        block[cell] = (lat, lon, height.altitude_m, height.error_m)

    def grounded(self, view: View) -> View:
        """The view, with level ground moved to the solved height that suits its middle best."""
        if not (self._blocks and view.heading_known and isinstance(view.ground, Level)):
            return view
        middle = view.rays(np.array([view.size]) / 2)[0]
        known = self._known_near(view)
        best, errors, _ = _best_known(known, middle, view)
        if np.isnan(errors[0]):
            return view
        east, north, clearance, error = known[best[0]].tolist()
        slope = STEEP * view.settings.terrain.slope
        return replace(view, ground=Level(clearance, error, slope, (east, north)))

    def heights(
        self, view: View, t: float, targets: Targets, fans: Sequence[RayFan | None]
    ) -> Heights | None:
        """Add each target's ray to its fan, if it has one, and give the best height for each."""
        if not (view.heading_known and isinstance(view.ground, Level)):
            return None
        known = self._known_near(view)
        best, errors, misses = _best_known(known, targets.rays, view)
        clearances = np.where(np.isnan(errors), np.nan, known[best, 2] if len(known) else np.nan)
        solved = np.zeros(len(fans), bool)
        guesses = np.where(np.isnan(errors), view.ground.clearance_m, clearances)
        guess_errors = np.where(np.isnan(errors), _level_errors(view, targets.rays), errors)
        for row, height in _extend_fans(view, t, targets, fans).items():
            clearance = view.altitude_m - height.altitude_m
            fan = fans[row]
            if fan and fan.is_young and errors[row] < STRAY * height.error_m:
                continue
            disagrees = abs(clearance - guesses[row]) > FAN_DISAGREES * height.error_m
            if disagrees or height.error_m < guess_errors[row]:
                solved[row] = True
                clearances[row] = clearance
                errors[row] = height.error_m
        return Heights(clearances, errors, solved, np.where(solved, 0, misses))

    def _known_near(self, view: View) -> Array:
        """The heights solved round the aircraft, as rows of east, north, clearance and error."""
        lat, lon = _cell(view.here.lat, view.here.lon, BLOCK_DEG)
        around = product(range(lat - 1, lat + 2), range(lon - 1, lon + 2))
        found = [row for block in around for row in self._blocks.get(block, {}).values()]
        rows = np.reshape(found, (-1, 4))
        points = offset(view.here.lat, view.here.lon, rows[:, :2])
        known = np.column_stack([points, view.altitude_m - rows[:, 2], rows[:, 3]])
        known = known[known[:, 2] >= MIN_CLEARANCE_M]
        return known[np.argsort(np.hypot(known[:, 0], known[:, 1]))[:NEAREST_HEIGHTS]]


def _extend_fans(
    view: View, t: float, targets: Targets, fans: Sequence[RayFan | None]
) -> dict[int, SolvedHeight]:
    """Add each target's ray to its fan. Gives the heights that are solved, by row."""
    if max(view.here.error_m, view.here.height_error_m) > WORST_GPS_M:
        return {}
    errors = np.hypot(targets.errors / 2, math.hypot(PIXEL_NOISE, view.turning_error)).tolist()
    planes = {fan.plane for fan in fans if fan}
    origins = {plane: plane.east_north((view.here.lat, view.here.lon)) for plane in planes}
    heights = {}
    for row, (fan, ray) in enumerate(zip(fans, targets.rays, strict=True)):
        if fan and -ray[2] >= LEAST_DIP:
            fan.add(t, origins[fan.plane], view.altitude_m, ray, errors[row])
            if fan.height:
                heights[row] = fan.height
    return heights


def _best_known(known: Array, rays: Array, view: View) -> tuple[Array, Array, Array]:
    """For each ray, the known height that it passes nearest, its error there, and how near.

    The error is NaN where the view's own ground is the better guide.
    """
    if not len(known):
        return np.zeros(len(rays), int), np.full(len(rays), np.nan), np.zeros(len(rays))
    landings = _leans(rays)[:, None] * known[:, 2:3]
    misses = np.linalg.norm(landings - known[:, :2], axis=2)
    best = misses.argmin(1)
    nearest = misses.min(1)
    errors = np.hypot(known[best, 3], STEEP * view.settings.terrain.slope * nearest)
    level_errors = _level_errors(view, rays)
    disagrees = np.abs(known[best, 2] - view.ground.clearance_m) > KNOWN_DISAGREES * level_errors
    return best, np.where((errors < level_errors) | disagrees, errors, np.nan), nearest


def _level_errors(view: View, rays: Array) -> Array:
    return view.ground.errors_m(_leans(rays) * view.ground.clearance_m)


def _leans(rays: Array) -> Array:
    """Each ray's travel east and north for a metre of descent."""
    leans: Array = rays[:, :2] / np.maximum(-rays[:, 2:], LEAST_DIP)
    return leans


def _cell(lat: float, lon: float, size_deg: float) -> Cell:
    return math.floor(lat / size_deg), math.floor(lon / size_deg)
