"""From a fire's extent and the heat map to its outline, unseen edge, heat classes and growth."""

import math

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from shapely.ops import nearest_points

from emberhawk.fires.heat.cells import CELL_M, TOUCHING_CELLS, CellWindow, filled, polygons, widened
from emberhawk.fires.heat.growth import growth_of
from emberhawk.fires.heat.heat_map import INTENSE, TILE, HeatMap
from emberhawk.fires.record import Shape
from emberhawk.frames import Array
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.messages import Geometry, HeatClasses

MOST_CELLS = 768  # along a side; a larger fire is read more coarsely
# What one message may hold.
MOST_POINTS = 400
MOST_PARTS = 40
MOST_ISOLATED = 200
COARSER = 1.5  # each try at simplifying has this many times the tolerance
MOST_TRIES = 20
PRECISION_DEG = 1e-7
THINNEST_M = 0.9  # half the width of a front that is one cell thick
EXCESS_M = 0.7  # any hot pixel makes its whole cell burn
BROAD_M = 10.0  # burnt ground that is narrower than this is a front
OUTSIDE_CELLS = 3  # the edge was seen if the ground this far outside it was
LEAST_UNSEEN_CELLS = 3  # a shorter stretch counts only where it ends a thin front
TIP_CELLS = 2  # a front ends this near to the ground that was never seen
STALE_OUTSIDE_S = 120  # ground outside that was last seen this long before the inside is unseen
LEAST_INTENSE_M2 = 40.0
SCATTER_GAP_M = 20.0  # heat with gaps up to this is one patch
ISOLATED_M2 = 100.0  # a patch smaller than this is a point


def shape_of(
    extent: Footprint, heat_map: HeatMap, marker: tuple[float, float], error_m: float
) -> Shape:
    """All that a message says of a wide fire. `marker` moves only if it is outside the outline."""
    plane = heat_map.plane
    outline = _outline(extent.on(plane), extent.padding_m)
    window = _window_for(outline)
    cells = heat_map.read(window)
    inside = window.covered(outline)
    return Shape(
        outline=_geometry(outline, plane),
        area_m2=round(outline.area * plane.stretch_at(marker[0])),
        marker=_moved_inside(marker, outline, plane),
        unseen_edge=_unseen_edge(outline, window, cells, inside, plane),
        heat=_heat_classes(outline, window, cells, inside, plane),
        growth=growth_of(window, cells, inside, heat_map.clock, error_m),
    )


def _outline(padded: BaseGeometry, padding_m: float) -> BaseGeometry:
    """An extent without its padding. Broad ground, unlike a front, loses its excess too."""
    trimmed = padded.buffer(-padding_m - EXCESS_M, quad_segs=2)
    whole = padded.buffer(THINNEST_M - padding_m, quad_segs=2)
    core = whole.buffer(-BROAD_M / 2, quad_segs=2)
    fronts = whole - core.buffer(BROAD_M, quad_segs=2)  # so far out that no corner is a front
    outline = filled(trimmed | (whole & fronts.buffer(BROAD_M, quad_segs=2)))
    return _simplified(padded if outline.is_empty else outline, CELL_M / 4)


def _simplified(shape: BaseGeometry, tolerance_m: float) -> BaseGeometry:
    """Its largest parts, in few enough points for a message."""
    parts = sorted(polygons(shape), key=lambda part: -part.area)[:MOST_PARTS]
    whole = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    for _ in range(MOST_TRIES):
        simple = whole.simplify(tolerance_m)
        if shapely.get_num_coordinates(simple) <= MOST_POINTS:
            break
        tolerance_m *= COARSER
    return simple


def _window_for(outline: BaseGeometry) -> CellWindow:
    """The cells round an outline. The step divides a tile, and they start on a multiple of it."""
    bounds = np.reshape(outline.bounds, (2, 2)) / CELL_M
    longest = float(np.ptp(bounds, axis=0).max())
    step = min(2 ** math.ceil(math.log2(max(longest / MOST_CELLS, 1))), TILE)
    margin = math.ceil(SCATTER_GAP_M / CELL_M / step + OUTSIDE_CELLS)
    low = np.floor(bounds[0] / step).astype(int) - margin
    high = np.ceil(bounds[1] / step).astype(int) + margin
    east, north = (low * step).tolist()
    width, height = (high - low).tolist()
    return CellWindow(east, north, width, height, step)


def _moved_inside(
    marker: tuple[float, float], outline: BaseGeometry, plane: Plane
) -> tuple[float, float]:
    point = shapely.Point(plane.east_north(marker))
    core = outline.buffer(-THINNEST_M / 2)
    if not core.contains(point):
        point = nearest_points(outline if core.is_empty else core, point)[0]
    lat, lon = plane.lat_lon(point.coords[0])
    return round(lat, 7), round(lon, 7)


def _unseen_edge(
    outline: BaseGeometry, window: CellWindow, cells: Array, within: Array, plane: Plane
) -> Geometry | None:
    """Where the ground just outside was never seen, or not since the heat inside it was."""
    at_limit = _beside_unseen_ground(cells, within)
    lines = []
    for part in polygons(outline):
        clockwise = shapely.geometry.polygon.orient(part, -1).exterior
        points = shapely.get_coordinates(clockwise.segmentize(window.cell_m))
        steps = np.diff(points, axis=0)
        outward = steps[:, ::-1] * [-1, 1] / np.hypot(*steps.T).clip(1e-9)[:, None]
        middles = points[:-1] + steps / 2
        outside = _seen_at(middles + outward * OUTSIDE_CELLS * window.cell_m, window, cells)
        inside = _seen_at(middles - outward * window.cell_m, window, cells)
        columns, rows = window.cells(middles).T
        stale = outside < inside - STALE_OUTSIDE_S
        unseen = np.flatnonzero((outside == 0) | stale | at_limit[rows, columns])
        lines += np.stack([points[unseen], points[unseen + 1]], 1).tolist()
    joined = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(lines)))
    kept = []
    for line in joined:
        columns, rows = window.cells(shapely.get_coordinates(line)).T
        if line.length > LEAST_UNSEEN_CELLS * window.cell_m or at_limit[rows, columns].any():
            kept.append(line)
    return _geometry(shapely.MultiLineString(kept).simplify(0.01), plane) if kept else None


def _beside_unseen_ground(cells: Array, within: Array) -> Array:
    """The cells near ground outside the outline that was never seen, apart from mere specks."""
    never = (cells["seen_at"] == 0) & ~within
    broad = ~widened(~never, TOUCHING_CELLS)
    return widened(broad, TOUCHING_CELLS + TIP_CELLS)


def _seen_at(metres: Array, window: CellWindow, cells: Array) -> Array:
    columns, rows = window.cells(metres).T
    times: Array = cells["seen_at"][rows, columns].astype(np.int64)
    return times


def _heat_classes(
    outline: BaseGeometry, window: CellWindow, cells: Array, inside: Array, plane: Plane
) -> HeatClasses:
    """Intense heat is ground in flames. The rest is scattered, or isolated where it is small."""
    cell_m2 = window.cell_m**2
    flaming, _, sizes = _patches(inside & (cells["heat"] == INTENSE), TOUCHING_CELLS)
    intense = (sizes * cell_m2 >= LEAST_INTENSE_M2)[flaming]
    lesser = inside & (cells["heat"] > 0) & ~intense
    gap_cells = max(SCATTER_GAP_M / 2 / window.cell_m, TOUCHING_CELLS)
    patches, count, sizes = _patches(lesser, gap_cells)
    large = sizes * cell_m2 >= max(ISOLATED_M2, 2 * cell_m2)
    alone = [label for label in range(1, count) if not large[label]]
    intense_shape = _ground(intense, window, outline, 1)
    scattered_shape = _ground(large[patches], window, outline, gap_cells) - intense_shape
    return HeatClasses(
        intense=_area_geometry(intense_shape, window, plane),
        scattered=_area_geometry(scattered_shape, window, plane),
        isolated=_hottest_points(patches, alone, cells, window, plane),
    )


def _patches(mask: Array, reach_cells: float) -> tuple[Array, int, Array]:
    """The mask's cells numbered by patch, how many numbers there are, and each one's cells."""
    count, labels = cv2.connectedComponents(widened(mask, reach_cells).view(np.uint8))
    labels = labels * mask
    sizes = np.bincount(labels.ravel(), minlength=count)
    sizes[0] = 0
    return labels, count, sizes


def _ground(
    mask: Array, window: CellWindow, outline: BaseGeometry, reach_cells: float
) -> BaseGeometry:
    """The mask as polygons within the outline, with narrow gaps closed and wide holes kept."""
    padded = shapely.union_all(window.traced(widened(mask, reach_cells), holes=True))
    shrunk = padded.buffer((0.5 - reach_cells) * window.cell_m, 2)
    return shrunk & outline


def _hottest_points(
    patches: Array, labels: list[int], cells: Array, window: CellWindow, plane: Plane
) -> list[tuple[float, float]]:
    """The longitude and latitude of each of these patches' hottest cell, the hottest first."""
    rows, columns = np.nonzero(np.isin(patches, labels))
    order = np.argsort(-cells["celsius"][rows, columns].astype(int), kind="stable")
    firsts = np.unique(patches[rows, columns][order], return_index=True)[1]
    chosen = order[np.sort(firsts)[:MOST_ISOLATED]]
    metres = window.metres(np.column_stack([columns[chosen], rows[chosen]]))
    points = shapely.get_coordinates(plane.in_degrees(shapely.MultiPoint(metres)))
    return [(lon, lat) for lon, lat in points.round(7).tolist()]


def _area_geometry(shape: BaseGeometry, window: CellWindow, plane: Plane) -> Geometry | None:
    parts = [part for part in polygons(shape) if part.area >= 2 * window.cell_m**2]
    if not parts:
        return None
    return _geometry(_simplified(shapely.MultiPolygon(parts), window.cell_m / 2), plane)


def _geometry(shape: BaseGeometry, plane: Plane) -> Geometry:
    """As GeoJSON, whose outer rings run anticlockwise: the reverse of shapely's normal form."""
    # Plain rounding could make two edges cross where they nearly touch.
    degrees = shapely.set_precision(plane.in_degrees(shape), PRECISION_DEG).normalize().reverse()
    return Geometry.model_validate_json(shapely.to_geojson(degrees))
