"""The table of fires. A note that does not fit its cell goes whole on the lines below."""

from itertools import accumulate

from reportlab.pdfgen.canvas import Canvas

from emberhawk.ground.exports.pdf.layout import MARGIN, ROW, Layout
from emberhawk.ground.exports.pdf.text import BOLD, FONT, SMALL, fitted, width_of, wrapped, write
from emberhawk.ground.job import words
from emberhawk.ground.job.places import Place

HEADINGS = [
    "Name",
    "Status",
    "Position (WGS 84)",
    "Within",
    "Heat, size",
    "Last seen (UTC)",
    "Notes",
]
STARTS = [0, *accumulate((100, 62, 78, 48, 72, 64))]
GAP = 4.0

Row = list[str]


def rows_of(places: list[Place], layout: Layout) -> list[Row]:
    """A row that goes on from the one above has no name."""
    rows = []
    for place in places:
        notes = "; ".join(words.remarks(place))
        fits = width_of(notes, SMALL) <= layout.block_width - STARTS[-1] - GAP
        rows.append([*_cells(place), notes if fits else ""])
        if not fits:
            lines = wrapped(notes, layout.block_width - STARTS[1] - GAP, SMALL)
            rows += [["", line] for line in lines]
    return rows


def draw_table(canvas: Canvas, rows: list[Row], layout: Layout) -> None:
    for block in range(layout.blocks):
        own = rows[block * layout.rows : (block + 1) * layout.rows]
        x = MARGIN + block * layout.block_width
        for index, row in enumerate([HEADINGS, *own] if own else []):
            _draw_row(canvas, row, x, layout.table_top + (index + 1) * ROW, layout.block_width)


def cut_short(rows: list[Row], layout: Layout) -> str:
    """What to say of the rows that do not fit, if there are any."""
    left_out = rows[layout.blocks * layout.rows :]
    fires = words.counted(sum(bool(row[0]) for row in left_out), "more fire")
    return f"The table is cut short here: it leaves out {fires}." if left_out else ""


def _cells(place: Place) -> Row:
    written = place.coordinates
    within = words.whereabouts(place)
    location = [written.decimal, within] if written else [within, ""]
    heat = ", ".join(filter(None, (words.temperature(place.reading), words.size(place))))
    return [place.name, place.status.text, *location, heat, words.short_time(place.last)]


def _draw_row(canvas: Canvas, row: Row, x: float, y: float, width: float) -> None:
    """An empty cell gives its room to the one before it, and the last takes what is left."""
    font = BOLD if row is HEADINGS else FONT
    filled = [(start, text) for start, text in zip(STARTS, row, strict=False) if text]
    ends = [*(start for start, _ in filled[1:]), width]
    for (start, text), end in zip(filled, ends, strict=True):
        write(canvas, x + start, y, fitted(text, end - start - GAP, SMALL, font), SMALL, font)
    if row[0]:
        canvas.setLineWidth(0.2)
        canvas.line(x, y - SMALL - 0.5, x + width - GAP, y - SMALL - 0.5)
