"""Where each part of the page lies."""

from dataclasses import dataclass

# Lengths are in points, counted down from the top of the page.
MARGIN = 28.0
HEADING = 62.0
LEGEND = 44.0
MAP_SHARE = 0.5
ROW = 10.0
LEAST_TABLE_WIDTH = 520.0


@dataclass(frozen=True)
class Layout:
    """The page's plan: the heading, the map and its legend, and then the table in blocks."""

    width: float
    height: float

    @property
    def map_size(self) -> tuple[float, float]:
        return self.width - 2 * MARGIN, round(self.height * MAP_SHARE)

    @property
    def map_top(self) -> float:
        return MARGIN + HEADING

    @property
    def table_top(self) -> float:
        return self.map_top + self.map_size[1] + LEGEND

    @property
    def blocks(self) -> int:
        return int(self.map_size[0] // LEAST_TABLE_WIDTH)

    @property
    def block_width(self) -> float:
        return self.map_size[0] / self.blocks

    @property
    def rows(self) -> int:
        """In each block, without its heading and the line that says what was left out."""
        return int((self.height - MARGIN - self.table_top) // ROW) - 2
