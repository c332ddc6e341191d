"""A GeoTIFF of heights, in any projection, as a square of metres round the aircraft."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.geo.earth import offset

DRIFT_M = 500.0  # how far the aircraft flies before the square is cut again
MAX_CELLS = 1024
FINEST_M = 2.0
MAX_READ_CELLS = 2048  # a side; a finer file is thinned as it is read
# Land lies between these. Files mark voids with -32768, -9999 and the like, and forget to say so.
LOWEST_M = -450
HIGHEST_M = 8900
METRES_A_DEGREE = 111_000
CELLS_A_SAMPLE = 3  # along one of the file's own cells
METRES_IN = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937}


@dataclass(frozen=True)
class Relief:
    """A square of heights about a point. Rows run north to south.

    Holes are filled from their edges, and `gaps` gives each cell's metres to real data.
    """

    lat: float
    lon: float
    cell_m: float
    heights: Array
    gaps: Array

    @cached_property
    def span_m(self) -> tuple[float, float]:
        """Its lowest and highest heights."""
        return float(self.heights.min()), float(self.heights.max())

    def sample(self, grid: Array, east_north: Array) -> Array:
        """`heights` or `gaps` at an array of rows of points, which count from the centre."""
        middle = (len(grid) - 1) / 2
        x = (middle + east_north[..., 0] / self.cell_m).astype(np.float32)
        y = (middle - east_north[..., 1] / self.cell_m).astype(np.float32)
        return cv2.remap(grid, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def height_at(self, lat: float, lon: float) -> float | None:
        """None outside the square, and in a hole."""
        point = offset(self.lat, self.lon, (lat, lon))[None, None]
        outside = np.abs(point).max() > self.cell_m * len(self.heights) / 2
        if outside or self.sample(self.gaps, point).item() > self.cell_m:
            return None
        return float(self.sample(self.heights, point).item())


class TerrainFile:
    """A file of heights, which keeps the square round the aircraft in memory."""

    def __init__(self, path: Path, offset_m: float, range_m: float) -> None:
        try:
            import rasterio
        except ImportError:
            raise InputError(f'{path}: terrain files need pip install ".[terrain]"') from None
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of a missing projection, which is refused below
                self._file = rasterio.open(path, driver="GTiff")
        except OSError:
            raise InputError(f"{path}: not a GeoTIFF") from None
        if self._file.crs is None or self._file.count > 2:
            raise InputError(f"{path}: needs a projection, and one band of heights")
        unit = METRES_IN.get(str(self._file.units[0]).lower(), 1)
        self._scale = self._file.scales[0] * unit
        self._shift = self._file.offsets[0] * unit
        self._offset_m = offset_m
        self._path = path
        self._half_m = range_m + DRIFT_M
        self._centre: tuple[float, float] | None = None
        self._relief: Relief | None = None

    def around(self, lat: float, lon: float) -> Relief | None:
        """The square that holds this place; None where the file holds nothing."""
        if self._centre is None or np.abs(offset(*self._centre, (lat, lon))).max() > DRIFT_M:
            self._centre = (lat, lon)
            self._relief = None
            try:
                self._relief = self._cut(lat, lon)
            except Exception:  # GDAL's errors share no narrower base
                raise InputError(f"{self._path}: damaged or cut short") from None
        return self._relief

    def _cut(self, lat: float, lon: float) -> Relief | None:
        """Resample the file to a square of metres about this place, and fill its holes."""
        from rasterio import Affine
        from rasterio.warp import Resampling, reproject

        local_crs = f"+proj=aeqd +lat_0={lat} +lon_0={lon} +datum=WGS84"
        part = self._read_part(local_crs)
        if part is None:
            return None
        crs = self._file.crs
        metres_per_unit = METRES_A_DEGREE if crs.is_geographic else crs.linear_units_factor[1]
        native_m = self._file.res[1] * metres_per_unit
        wanted_m = max(native_m / CELLS_A_SAMPLE, FINEST_M)
        cells = min(math.ceil(2 * self._half_m / wanted_m) + 1, MAX_CELLS)
        cell_m = 2 * self._half_m / cells
        heights = np.full((cells, cells), np.nan, np.float32)
        source, source_transform = part
        reproject(
            source,
            heights,
            src_crs=crs,
            src_transform=source_transform,
            src_nodata=np.nan,
            dst_crs=local_crs,
            dst_transform=Affine(cell_m, 0, -self._half_m, 0, -cell_m, self._half_m),
            dst_nodata=np.nan,
            resampling=Resampling.bilinear,
        )
        holes = np.isnan(heights)
        if holes.all():
            return None
        gaps, nearest = cv2.distanceTransformWithLabels(
            holes.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        filled = heights[~holes][nearest.astype(int) - 1] + np.float32(self._offset_m)
        return Relief(lat, lon, cell_m, filled, gaps * np.float32(cell_m))

    def _read_part(self, local_crs: str) -> tuple[Array, Any] | None:
        """The cells under the square, in metres, and their transform.

        Voids become NaN here, since resampling would smear them into heights that look real.
        """
        from rasterio import Affine
        from rasterio.transform import rowcol
        from rasterio.warp import transform
        from rasterio.windows import Window

        east, north = np.meshgrid(*[np.linspace(-self._half_m, self._half_m, 5)] * 2)
        try:
            x, y = transform(local_crs, self._file.crs, east.ravel(), north.ravel())
        except Exception:  # GDAL's errors share no narrower base
            return None  # the file's projection does not reach this far
        cells = np.array(rowcol(self._file.transform, x, y, op=np.floor))[::-1]
        if not np.isfinite(cells).all():
            return None
        size = (self._file.width, self._file.height)
        first = np.clip(cells.min(1) - 2, 0, size).astype(int)
        extent = np.clip(cells.max(1) + 3, 0, size).astype(int) - first
        if not extent.all():
            return None
        window = Window(*first, *extent)
        shape = np.minimum(extent, MAX_READ_CELLS)
        stored = self._file.read(1, window=window, out_shape=tuple(shape[::-1]), masked=True)
        metres = stored.astype(float).filled(np.nan) * self._scale + self._shift
        metres[~((metres > LOWEST_M) & (metres < HIGHEST_M))] = np.nan
        thinned = np.reshape(self._file.window_transform(window)[:6], (2, 3)) * [*extent / shape, 1]
        return metres.astype(np.float32), Affine(*thinned.ravel())
