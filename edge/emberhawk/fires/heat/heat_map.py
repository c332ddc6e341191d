"""The heat map: sparse cells of ground that keep their latest reading and its time."""

import zlib
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from emberhawk.fires.heat.cells import CellWindow
from emberhawk.fires.heat.ground_image import GroundImage
from emberhawk.frames import Array
from emberhawk.geo.plane import Plane

TILE = 64  # cells along a side
OPEN_TILES = 192  # the others are kept packed
NO_HEAT = 0
BURNING = 1
INTENSE = 2
# Times are whole seconds on the map's clock, and 0 is never. docs/journal.md states this layout.
CELL = np.dtype(
    [
        ("seen_at", "<u4"),
        ("clear_at", "<u4"),  # the last visit before it burnt, if that found it clear
        ("burnt_at", "<u4"),  # when it was first seen as part of an outlined fire
        ("celsius", "<i2"),
        ("heat", "u1"),
        ("error_m", "u1"),
    ]
)
PASSING_S = 15  # for this long, a look outranks any that is worse
VISIT_S = 30  # looks closer together than this are one visit
CORRECTS_FOR_S = 120  # later than this, cold ground may have burnt and cooled
MUCH_BETTER = 0.6  # a look with this share of another's error overrules it
BETWEEN_BOOTS_S = 3600  # supposed, where UTC is unknown
EARLIEST_UTC = 1e9

TileKey = tuple[int, int]


class MapClock:
    """The heat map's time: UTC where that is known, and otherwise a count that only rises."""

    def __init__(self, latest: int) -> None:
        self.now = latest
        self._offset: float | None = None
        self._is_utc = False
        self._steady_since = 0

    def set(self, t: float, utc_offset: float | None) -> None:
        """Move to this instant of the flight."""
        if utc_offset is not None and not self._is_utc and t + utc_offset >= self.now:
            self._is_utc = True
            self._offset = utc_offset
            self._steady_since = int(EARLIEST_UTC)
        elif self._offset is None:
            self._offset = self.now + BETWEEN_BOOTS_S - t
            self._steady_since = self.now + 1
        self.now = max(self.now, int(t + self._offset))

    def is_true_since(self, time: float) -> bool:
        """Whether the seconds since then are real ones."""
        return time >= self._steady_since


class HeatMap:
    """The cells on and round the fires that are wide enough for an outline, in square tiles."""

    def __init__(self, plane: Plane, packed: Mapping[TileKey, bytes]) -> None:
        self.plane = plane
        self._packed = dict(packed)
        self._open: OrderedDict[TileKey, Array] = OrderedDict()
        self._unpacked_changes: set[TileKey] = set()
        self._unsaved: set[TileKey] = set()
        latest = (int(unpack(tile)["seen_at"].max()) for tile in packed.values())
        self.clock = MapClock(max(latest, default=0))

    def paint(self, image: GroundImage, burnt: Array) -> None:
        """Take one look. `burnt` marks its cells that belong to a fire with an outline."""
        for key, in_tile, in_window in _overlaps(image.window):
            if image.error_m[in_window].any():
                _paint(self._tile(key)[in_tile], image, burnt, in_window, self.clock.now)
                self._unpacked_changes.add(key)
                self._unsaved.add(key)

    def read(self, window: CellWindow) -> Array:
        """A copy of the cells. With a step, each field is the highest in its square."""
        cells = np.zeros(window.shape, CELL)
        step = window.step
        fine = CellWindow(window.east, window.north, window.width * step, window.height * step)
        for key, in_tile, (rows, columns) in _overlaps(fine):
            tile = self._peek(key)
            if tile is not None:
                coarse = np.s_[
                    rows.start // step : rows.stop // step,
                    columns.start // step : columns.stop // step,
                ]
                cells[coarse] = _coarsened(tile[in_tile], step)
        return cells

    def unsaved(self, everything: bool = False) -> dict[TileKey, bytes]:
        """The tiles that have changed since the last call, packed."""
        for key in list(self._unpacked_changes):
            self._pack(key)
        keys = self._packed.keys() if everything else self._unsaved
        tiles = {key: self._packed[key] for key in sorted(keys)}
        self._unsaved = set()
        return tiles

    def _peek(self, key: TileKey) -> Array | None:
        if key in self._open:
            return self._open[key]
        return unpack(self._packed[key]) if key in self._packed else None

    def _tile(self, key: TileKey) -> Array:
        """Open a tile for writing, and pack the one that has been idle longest."""
        tile = self._peek(key)
        self._open[key] = np.zeros((TILE, TILE), CELL) if tile is None else tile
        self._open.move_to_end(key)
        if len(self._open) > OPEN_TILES:
            oldest = next(iter(self._open))
            self._pack(oldest)
            del self._open[oldest]
        return self._open[key]

    def _pack(self, key: TileKey) -> None:
        if key in self._unpacked_changes:
            self._unpacked_changes.remove(key)
            fields = (self._open[key][name].tobytes() for name in CELL.names or ())
            self._packed[key] = zlib.compress(b"".join(fields), 1)


def unpack(packed: bytes) -> Array:
    """A tile's cells, from the bytes that a journal keeps."""
    tile = np.zeros((TILE, TILE), CELL)
    data = zlib.decompress(packed)
    start = 0
    for name in CELL.names or ():
        tile[name] = np.frombuffer(data, CELL[name], TILE * TILE, start).reshape(TILE, TILE)
        start += tile[name].nbytes
    return tile


def _paint(
    cells: Array, image: GroundImage, burnt: Array, part: tuple[slice, slice], now: int
) -> None:
    """Put one look's readings into these cells, where no better look has just been.

    Ground stays burnt as it cools, unless a better look soon shows that it never was. Each look of
    a pass puts an edge a little differently, so all of them together would make a fire too large.
    """
    error = image.error_m[part]
    old_error = cells["error_m"]
    age = now - cells["seen_at"].astype(np.int64)
    burnt_for = now - cells["burnt_at"].astype(np.int64)
    recent = age <= CORRECTS_FOR_S
    unsettled = (cells["burnt_at"] == 0) | (burnt_for <= VISIT_S)
    same_pass = unsettled & (age <= PASSING_S)

    outranked = (recent & (old_error < MUCH_BETTER * error)) | (same_pass & (old_error < error))
    seen = (error > 0) & ~outranked
    better = (recent & (error < MUCH_BETTER * old_error)) | (same_pass & (error < old_error))
    overrules = seen & better
    misplaced = overrules & ~image.burning[part] & (burnt_for <= CORRECTS_FOR_S)
    cells["burnt_at"][misplaced] = 0

    unburnt = cells["burnt_at"] == 0
    revisited = seen & unburnt & (age > VISIT_S)
    cells["clear_at"][revisited] = np.where(cells["heat"], 0, cells["seen_at"])[revisited]
    cells["burnt_at"][unburnt & burnt[part] & (seen | (cells["heat"] > NO_HEAT))] = now

    heat = np.where(image.intense[part], INTENSE, image.burning[part])
    cells["heat"][seen] = heat[seen]
    cells["celsius"][seen] = image.celsius[part][seen]
    cells["seen_at"][seen] = now
    # Settled ground keeps the error of the look that placed it, so that gradual gains add up.
    placed = seen & (overrules | unsettled | ~recent)
    cells["error_m"][placed] = error[placed]


def _overlaps(
    window: CellWindow,
) -> Iterator[tuple[TileKey, tuple[slice, slice], tuple[slice, slice]]]:
    """Each tile under the window, and their common cells in the tile and in the window."""
    rows = _spans(window.north, window.height)
    columns = _spans(window.east, window.width)
    for (north, tile_rows, own_rows), (east, tile_columns, own_columns) in product(rows, columns):
        yield (east, north), (tile_rows, tile_columns), (own_rows, own_columns)


def _spans(start: int, length: int) -> Iterator[tuple[int, slice, slice]]:
    for tile in range(start // TILE, (start + length - 1) // TILE + 1):
        low = max(start, tile * TILE)
        high = min(start + length, (tile + 1) * TILE)
        yield tile, slice(low - tile * TILE, high - tile * TILE), slice(low - start, high - start)


def _coarsened(cells: Array, step: int) -> Array:
    if step == 1:
        return cells
    coarse = np.zeros(cells[::step, ::step].shape, CELL)
    for name in CELL.names or ():
        rows = np.maximum.reduce([cells[name][first::step] for first in range(step)])
        coarse[name] = np.maximum.reduce([rows[:, first::step] for first in range(step)])
    return coarse
