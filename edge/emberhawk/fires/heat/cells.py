"""The grid of the heat map: square cells on a plane, in arrays whose rows run south to north."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.frames import Array

CELL_M = 2.0
TOUCHING_CELLS = 1.5  # a reach that takes in a cell's eight neighbours


@dataclass(frozen=True)
class CellWindow:
    """A rectangle of cells from its south-west one, taken in squares of `step` by `step`."""

    east: int
    north: int
    width: int
    height: int
    step: int = 1

    @property
    def cell_m(self) -> float:
        return CELL_M * self.step

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def grown(self, cells: int) -> "CellWindow":
        """With this many more cells on every side."""
        return CellWindow(
            self.east - cells, self.north - cells, self.width + 2 * cells, self.height + 2 * cells
        )

    def box(self) -> shapely.Polygon:
        """Its ground, on the plane."""
        corners = np.array([[0, 0], [self.width, self.height]]) - 0.5
        return shapely.box(*self.metres(corners).ravel())

    def metres(self, columns_rows: Array) -> Array:
        """The middles of these cells, on the plane."""
        middles: Array = ((columns_rows + 0.5) * self.step + (self.east, self.north)) * CELL_M
        return middles

    def cells(self, metres: Array) -> Array:
        """The columns and rows that hold these points."""
        return np.floor((metres / CELL_M - (self.east, self.north)) / self.step).astype(np.int32)

    def traced(self, mask: Array, holes: bool = False) -> list[BaseGeometry]:
        """The mask's regions, through the middles of their edge cells; by default without holes."""
        mode = cv2.RETR_CCOMP if holes else cv2.RETR_EXTERNAL
        contours, links = cv2.findContours(mask.view(np.uint8), mode, cv2.CHAIN_APPROX_SIMPLE)
        regions: dict[int, list[BaseGeometry]] = defaultdict(list)
        for index, contour in enumerate(contours):
            if len(contour) > 2:
                ring = shapely.Polygon(self.metres(contour[:, 0])).simplify(self.cell_m / 2)
                parent = int(links[0, index, 3])
                regions[index if parent < 0 else parent].append(ring.buffer(0))
        shapes = (
            outer - shapely.union_all(inner) if inner else outer
            for outer, *inner in regions.values()
        )
        return [shape for shape in shapes if not shape.is_empty]

    def covered(self, shape: BaseGeometry) -> Array:
        """The cells inside a shape's outer rings."""
        mask = np.zeros(self.shape, np.uint8)
        for part in polygons(shape):
            cv2.fillPoly(mask, [self.cells(shapely.get_coordinates(part.exterior))], (1,))
        return mask.view(bool)


def polygons(shape: BaseGeometry) -> list[shapely.Polygon]:
    """Its polygons, without the stray lines and points that cutting shapes can leave."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


def filled(shape: BaseGeometry) -> BaseGeometry:
    """The shape without its holes."""
    parts = [shapely.Polygon(part.exterior) for part in polygons(shape)]
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def widened(mask: Array, cells: float) -> Array:
    """The mask, with all cells that lie within this many of it."""
    return _distances_to(mask) <= cells


def _distances_to(mask: Array) -> Array:
    """From each cell to the nearest of the mask, in cells."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
