"""One frame's heat, laid on the cells of the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.fires.heat.cells import CELL_M, TOUCHING_CELLS, CellWindow, widened
from emberhawk.fires.heat.picture_heat import PictureHeat, box_slices
from emberhawk.frames import Array
from emberhawk.geo.plane import Plane
from emberhawk.geo.view import View

NO_READING = -32768
# Ground that is seen less well than this is not mapped.
WORST_ERROR_M = 100.0
FURTHEST_M = 1000.0
WORST_GPS_M = 8.0
WELL_SEEN_M = 20.0
COLDEST_CELSIUS = -273
HOTTEST_CELSIUS = 3000
MOST_PADDING_CELLS = 50
# Rays are cast at the nodes of these meshes over the picture; the rest lie between.
POINT_MESH = (17, 13)
ERROR_MESH = (9, 7)
SAMPLES_A_CELL = 1.45  # along each side, so that no cell falls between them
MOST_SAMPLES = 400  # along each side of the picture
THINNEST_BURN = np.ones((5, 5), np.uint8)  # warmth narrower than this is a road, or a fire's glow
NEIGHBOURS = np.ones((3, 3), np.uint8)

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class GroundImage:
    """One look, as arrays over the cells of `window`. `regions` numbers each padded heat."""

    window: CellWindow
    error_m: Array  # 0 where nothing was seen
    celsius: Array
    burning: Array
    intense: Array
    regions: Array
    samples: Array  # for each sample of the picture its cell's flat index, or -1
    flame_samples: Array

    def regions_of(self, boxes: Sequence[Box], size: tuple[int, int]) -> list[list[int]]:
        """For each box the regions that its flames lie in, the main one first.

        A box inside another keeps its own. Far off, a finder may box a spot fire with its front, so
        lesser regions count only where they are seen well.
        """
        owners = self._owners(boxes, size)
        counted = self.flame_samples & (owners >= 0) & (self.samples >= 0)
        cells = self.samples[counted]
        count = int(self.regions.max()) + 1
        pairs = owners[counted] * count + self.regions.ravel()[cells]
        unique, firsts, sizes = np.unique(pairs, return_index=True, return_counts=True)
        well_seen = self.error_m.ravel()[cells[firsts]] <= WELL_SEEN_M
        found: list[list[int]] = [[] for _ in boxes]
        for index in np.argsort(-sizes, kind="stable").tolist():
            row, region = divmod(int(unique[index]), count)
            if well_seen[index] or not found[row]:
                found[row].append(region)
        return found

    def _owners(self, boxes: Sequence[Box], size: tuple[int, int]) -> Array:
        """For each sample, the smallest box that it may have taken a pixel from, or -1."""
        height, width = self.samples.shape
        owners = np.full((height, width), -1)
        corners = np.reshape(boxes, (-1, 4))
        margins = np.tile(np.maximum(np.divide(size, (width, height)), 1), 2) * [-1, -1, 1, 1]
        for row in np.argsort(-np.prod(corners[:, 2:] - corners[:, :2], axis=1)).tolist():
            owners[box_slices(corners[row] + margins, width / size[0], height / size[1])] = row
        return owners

    def spans(self) -> Array:
        """For each region, the bounds of its burning cells: west, south, east and north."""
        rows, columns = np.nonzero(self.burning)
        points = np.column_stack([columns, rows])
        low = np.full((self.regions.max() + 1, 2), np.iinfo(np.int32).max)
        high = -low
        np.minimum.at(low, self.regions[rows, columns], points)
        np.maximum.at(high, self.regions[rows, columns], points)
        return np.hstack([low, high])

    def cut_off_regions(self) -> set[int]:
        """The regions whose heat reaches the limit of what was seen."""
        rim = cv2.dilate((self.error_m == 0).view(np.uint8), NEIGHBOURS).view(bool)
        return set(np.unique(self.regions[rim & self.burning]).tolist())

    def shape_of(self, regions: Sequence[int]) -> tuple[BaseGeometry, float]:
        """The ground of these regions, and its usual error."""
        mask = np.isin(self.regions, regions)
        error = float(np.median(self.error_m[mask & self.burning]))
        return shapely.union_all(self.window.traced(mask)), error


def padding_cells(same_fire_m: float) -> float:
    """By how many cells heat is widened, so that parts of one fire touch."""
    return min(max(same_fire_m / 2 / CELL_M, TOUCHING_CELLS), MOST_PADDING_CELLS)


def padding_m(cells: float) -> float:
    """How far a traced region lies outside the middles of its burning cells."""
    return math.floor(cells) * CELL_M


def project(
    picture: PictureHeat, view: View, plane: Plane, examined: Sequence[Box], padding: float
) -> GroundImage | None:
    """Lay the `examined` boxes of a picture on the ground. None if none is seen well enough."""
    if view.footprint is None or max(view.here.error_m, view.here.height_error_m) > WORST_GPS_M:
        return None
    east, north, errors = _sample_ground(view)
    usable = (errors <= WORST_ERROR_M) & _inside(examined, view.size, errors.shape)
    if not usable.any():
        return None
    here_east, here_north = plane.east_north((view.here.lat, view.here.lon))
    columns = _cell_numbers(east[usable] / plane.stretch_at(view.here.lat), here_east)
    rows = _cell_numbers(north[usable], here_north)
    window = _window_round(columns, rows).grown(math.ceil(padding) + 1)
    cells = (rows - window.north) * window.width + columns - window.east
    samples = np.full(errors.shape, -1)
    samples[usable] = cells

    def laid(values: Array, nothing: int) -> Array:
        return _laid(values[usable].astype(np.int16), cells, window, nothing)

    flame_samples = _pooled(picture.flame.view(np.uint8), errors.shape).view(bool)
    error_m = laid(np.ceil(np.nan_to_num(errors)).clip(1), 0).astype(np.uint8)
    burning = laid(flame_samples, -1) > 0
    intense = burning
    celsius = np.full(window.shape, NO_READING, np.int16)
    if picture.celsius is not None:
        readings = _pooled(picture.celsius, errors.shape).clip(COLDEST_CELSIUS, HOTTEST_CELSIUS)
        celsius = laid(readings, NO_READING)
        intense = celsius >= picture.intense_from
        burning = burning | _broad(celsius >= picture.burnt_from, unseen=error_m == 0)
    regions = cv2.connectedComponents(widened(burning, padding).view(np.uint8))[1]
    return GroundImage(window, error_m, celsius, burning, intense, regions, samples, flame_samples)


def _sample_ground(view: View) -> tuple[Array, Array, Array]:
    """For a grid over the picture, finer than the cells: east, north, and the error."""
    points = view.ground_points(_nodes(POINT_MESH, view.size)).reshape(*POINT_MESH[::-1], 2)
    points[~(np.hypot(points[..., 0], points[..., 1]) <= FURTHEST_M)] = np.nan
    shape = _sample_count(points, axis=0), _sample_count(points, axis=1)
    errors = view.ground_errors_m(_nodes(ERROR_MESH, view.size)).reshape(ERROR_MESH[::-1])
    east = _between_nodes(points[..., 0], shape)
    north = _between_nodes(points[..., 1], shape)
    return east, north, np.where(np.isnan(east), np.nan, _between_nodes(errors, shape))


def _nodes(mesh: tuple[int, int], size: tuple[int, int]) -> Array:
    x, y = np.meshgrid(np.linspace(0, size[0], mesh[0]), np.linspace(0, size[1], mesh[1]))
    return np.column_stack([x.ravel(), y.ravel()])


def _sample_count(points: Array, axis: int) -> int:
    steps = np.nan_to_num(np.linalg.norm(np.diff(points, axis=axis), axis=2))
    wanted = steps.max() * steps.shape[axis] / CELL_M * SAMPLES_A_CELL
    return int(np.clip(wanted, points.shape[axis], MOST_SAMPLES))


def _between_nodes(nodes: Array, shape: tuple[int, int]) -> Array:
    """A mesh's values at the middle of each sample; NaN beside a node that is NaN."""
    y, x = (
        (np.arange(samples, dtype=np.float32) + 0.5) * np.float32((count - 1) / samples)
        for samples, count in zip(shape, nodes.shape, strict=True)
    )
    return cv2.remap(nodes.astype(np.float32), *np.meshgrid(x, y), cv2.INTER_LINEAR)


def _inside(boxes: Sequence[Box], size: tuple[int, int], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[box_slices(box, shape[1] / size[0], shape[0] / size[1])] = True
    return mask


def _pooled(pixels: Array, shape: tuple[int, ...]) -> Array:
    """The highest pixel under each sample, so that no thin front falls between them."""
    kernel = np.ones(np.ceil(np.divide(pixels.shape, shape)).astype(int), np.uint8)
    highest = cv2.dilate(pixels, kernel)
    return cv2.resize(highest, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _cell_numbers(metres: Array, start_m: float) -> Array:
    return np.asarray(np.floor((metres.astype(float) + start_m) / CELL_M), np.int64)


def _window_round(columns: Array, rows: Array) -> CellWindow:
    east = int(columns.min())
    north = int(rows.min())
    return CellWindow(east, north, int(columns.max()) - east + 1, int(rows.max()) - north + 1)


def _laid(values: Array, cells: Array, window: CellWindow, nothing: int) -> Array:
    """Each cell's highest sample. Far off, a cell between samples takes its neighbours'."""
    grid = np.full(window.shape, nothing, np.int16)
    np.maximum.at(grid.ravel(), cells, values)
    return np.where(grid == nothing, cv2.morphologyEx(grid, cv2.MORPH_CLOSE, NEIGHBOURS), grid)


def _broad(warm: Array, unseen: Array) -> Array:
    """Warm ground, less its thin parts. What runs out of view may be broad there."""
    cores = cv2.erode((warm | unseen).view(np.uint8), THINNEST_BURN) & warm
    broad: Array = cv2.dilate(cores, THINNEST_BURN).view(bool) & warm
    return broad
