"""The detector's training pictures: one, two or four stills on a square, each seen its own way."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from emberhawk.frames import Array
from emberhawk_models.datasets.stills import Still
from emberhawk_models.datasets.views import View, degrade
from emberhawk_models.teacher.lessons import read_features

CELL = 16  # pixels to one of a teacher's features, and to a step of the cuts between pieces
PADDING = 114
SCALES = (0.65, 1.6)  # a still's longer side, over the square's
LEAST_IN_VIEW = 0.2
SMALLEST_BOX = 3  # pixels
PLAIN_BOX = 0.5  # cells: to be sure of a smaller one is to be sure of every orange speck
MOST_PIECES = 4
QUARTER_TURNS = 0.08  # seen from above, smoke drifts any way


@dataclass(frozen=True)
class Piece:
    """A view of `still`, and the cells of the square that it fills."""

    still: Still
    view: View
    rows: range
    columns: range

    def place(self, unit: int) -> tuple[slice, slice]:
        down, across = (slice(s.start * unit, s.stop * unit) for s in (self.rows, self.columns))
        return down, across

    def size(self, unit: int) -> tuple[int, int]:
        return len(self.columns) * unit, len(self.rows) * unit


@dataclass(frozen=True)
class Collage:
    pieces: list[Piece]
    cells: int

    @classmethod
    def of(
        cls, first: Still, stills: list[Still], size: int, cut: float, rng: Generator
    ) -> "Collage":
        """`cut` is the chance of a cut each way."""
        cells, pieces = size // CELL, list[Piece]()
        downs, acrosses = _spans(cells, cut, rng), _spans(cells, cut, rng)
        for rows in downs:
            for columns in acrosses:
                still = stills[rng.integers(len(stills))] if pieces else first
                view = _view(still, np.array([len(columns), len(rows)]) / cells, rng)
                pieces.append(Piece(still, view, rows, columns))
        return cls(pieces, cells)

    def pixels(self, rng: Generator) -> Array:
        square = np.empty((self.cells * CELL, self.cells * CELL, 3), np.uint8)
        for piece in self.pieces:
            seen = piece.view.render(piece.still.pixels, piece.size(CELL), PADDING)
            square[piece.place(CELL)] = degrade(seen, rng)
        return square

    def boxes(self) -> Array:
        """Rows of class, centre and size, in fractions of the square."""
        rows = []
        for piece in self.pieces:
            seen = piece.view.boxes(piece.still.boxes, LEAST_IN_VIEW)
            corner = piece.columns.start, piece.rows.start
            low, high = (seen[:, at : at + 2] * piece.size(1) + corner for at in (1, 3))
            placed = np.column_stack([seen[:, 0] * self.cells, (low + high) / 2, high - low])
            rows.append(placed[(high - low).min(1) * CELL >= SMALLEST_BOX] / self.cells)
        return np.concatenate(rows).astype(np.float32)

    def presence(self) -> Array:
        """A plane for each piece: 1 in the cells of its boxes, or -1 all over a fire-free one."""
        planes = np.zeros((MOST_PIECES, self.cells, self.cells), np.float32)
        for plane, piece in zip(planes, self.pieces, strict=False):
            own = plane[piece.place(1)]
            own[:] = 0 if piece.still.burning else -1
            corners = piece.view.boxes(piece.still.boxes)[:, 1:] * np.tile(piece.size(1), 2)
            for x1, y1, x2, y2 in corners[(corners[:, 2:] - corners[:, :2]).min(1) >= PLAIN_BOX]:
                own[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = 1
        return planes

    def features(self, channels: int) -> Array:
        """A teacher's, as planes. They are zero over padding, and over a still that has none."""
        square = np.zeros((self.cells, self.cells, channels), np.float32)
        for piece in self.pieces:
            if piece.still.features:
                known = read_features(piece.still.features, channels)
                inside = piece.view.render(np.ones_like(known[..., 0]), piece.size(1), 0) > 0.5
                square[piece.place(1)] = piece.view.render(known, piece.size(1)) * inside[..., None]
        return square.transpose(2, 0, 1)


def _spans(cells: int, cut: float, rng: Generator) -> list[range]:
    at = round(rng.uniform(0.35, 0.65) * cells)
    return [range(at), range(at, cells)] if rng.random() < cut else [range(cells)]


def _view(still: Still, room: Array, rng: Generator) -> View:
    """`room` is the piece's width and height, as shares of the square's."""
    turns = rng.integers(1, 4) if rng.random() < QUARTER_TURNS else 0
    scale = np.exp(rng.uniform(*np.log(SCALES)) + rng.normal(0, 0.05, 2)) * room.prod() ** 0.2
    extent = room[:: -1 if turns % 2 else 1] / (
        scale * np.array(still.pixels.shape[1::-1]) / max(still.pixels.shape)
    )
    slack = np.abs(1 - extent) / 2
    centre = 0.5 + rng.uniform(-1, 1, 2) * slack
    if len(still.boxes) and rng.random() < 0.7:
        box = rng.choice(still.boxes)
        centre = (box[1:3] + box[3:]) / 2 + rng.uniform(-0.3, 0.3, 2) * extent
    return View(
        centre.clip(0.5 - slack, 0.5 + slack), extent, turns * np.pi / 2, rng.random() < 0.5
    )
