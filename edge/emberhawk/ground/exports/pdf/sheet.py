"""The page as a whole, with its heading, its map and its legend."""

import math
from io import BytesIO

from PIL import Image
from reportlab.lib import pagesizes
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from emberhawk.ground.exports.chart import TEXT_SIZE, Chart, Figure, chart_of
from emberhawk.ground.exports.contents import Contents
from emberhawk.ground.exports.pdf.georeference import georeference
from emberhawk.ground.exports.pdf.layout import LEGEND, MARGIN, ROW, Layout
from emberhawk.ground.exports.pdf.table import Row, cut_short, draw_table, rows_of
from emberhawk.ground.exports.pdf.text import (
    BOLD,
    MISSING,
    SMALL,
    fitted,
    lacks_letters,
    wrapped,
    write,
)
from emberhawk.ground.exports.projection import WORLD_M, Projection
from emberhawk.ground.job import words
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import iso
from emberhawk.ground.tiles import DEEPEST, TILE_PX, Tiles

PAPERS = (pagesizes.A4, pagesizes.A3, pagesizes.A2, pagesizes.A1, pagesizes.A0)
LEGEND_ENTRY = 178.0
PIXELS_A_POINT = 1.5
LETTERS_MISSING = f"{MISSING} is a letter that this PDF cannot show. The HTML report has them all."


def map_sheet(contents: Contents) -> bytes:
    layout, rows = _choose_paper(contents.places)
    whole = len(contents.places) == contents.in_job
    chart = chart_of(contents.situation, contents.examined, layout.map_size, whole_flight=whole)
    buffer = BytesIO()
    canvas = Canvas(buffer, (layout.width, layout.height), pdfVersion=(1, 7))
    canvas.setTitle(words.printable(f"Fire map {contents.title}"))
    canvas.transform(1, 0, 0, -1, 0, layout.height)
    _draw_heading(canvas, contents, layout)
    if chart:
        _draw_map(canvas, chart, contents.tiles, layout)
        _draw_legend(canvas, chart, layout)
    draw_table(canvas, rows, layout)
    _draw_omissions(canvas, contents, rows, layout)
    canvas.showPage()
    if chart:
        georeference(canvas, chart.projection, layout)
    canvas.save()
    return buffer.getvalue()


def _choose_paper(places: list[Place]) -> tuple[Layout, list[Row]]:
    """The smallest that holds the whole table, or else the largest."""
    for paper in PAPERS:
        layout = Layout(*paper)
        rows = rows_of(places, layout)
        if len(rows) <= layout.blocks * layout.rows:
            break
    return layout, rows


def _draw_heading(canvas: Canvas, contents: Contents, layout: Layout) -> None:
    width = layout.map_size[0]
    write(
        canvas,
        MARGIN,
        MARGIN + 14,
        fitted(f"Fire map {contents.title}", width, 16, BOLD),
        16,
        BOLD,
    )
    credit = f" Base map: {contents.tiles.credit}" if contents.tiles and contents.tiles.file else ""
    text = f"Made {iso(contents.made)}. {contents.counts} {contents.coverage}{credit}"
    for number, line in enumerate(wrapped(text, width, 8.5)[:3]):
        write(canvas, MARGIN, MARGIN + 30 + 11 * number, line, 8.5)


def _draw_omissions(canvas: Canvas, contents: Contents, rows: list[Row], layout: Layout) -> None:
    texts = [contents.title, *(cell for row in rows for cell in row)]
    text = f"{cut_short(rows, layout)} {LETTERS_MISSING * any(map(lacks_letters, texts))}"
    write(canvas, MARGIN, layout.height - MARGIN, text, SMALL, BOLD)


def _draw_map(canvas: Canvas, chart: Chart, tiles: Tiles | None, layout: Layout) -> None:
    canvas.saveState()
    canvas.translate(MARGIN, layout.map_top)
    frame = canvas.beginPath()
    frame.rect(0, 0, *layout.map_size)
    canvas.clipPath(frame, stroke=0)
    if tiles and tiles.file:
        _draw_tiles(canvas, chart.projection, tiles)
    for figure in chart.figures:
        _draw_figure(canvas, figure)
    for label in chart.labels:
        write(canvas, *label, TEXT_SIZE, BOLD, halo=True)
    canvas.restoreState()
    canvas.rect(MARGIN, layout.map_top, *layout.map_size)


def _draw_tiles(canvas: Canvas, projection: Projection, tiles: Tiles) -> None:
    world = WORLD_M * projection.units_per_mercator_m
    zoom = min(max(round(math.log2(world * PIXELS_A_POINT / TILE_PX)), 0), DEEPEST)
    side = world / 2**zoom
    east, north = projection.mercator(0, 0)
    left = (0.5 + east / WORLD_M) * world
    top = (0.5 - north / WORLD_M) * world
    for x in range(int(left // side), int((left + projection.size[0]) // side) + 1):
        for y in range(max(int(top // side), 0), int((top + projection.size[1]) // side) + 1):
            tile = tiles.read(zoom, x % 2**zoom, y)
            if tile:
                canvas.saveState()
                canvas.transform(1, 0, 0, -1, x * side - left, (y + 1) * side - top)
                picture = ImageReader(Image.open(BytesIO(tile.picture)).convert("RGBA"))
                canvas.drawImage(picture, 0, 0, side, side, mask="auto")
                canvas.restoreState()


def _draw_figure(canvas: Canvas, figure: Figure) -> None:
    style = figure.style
    path = canvas.beginPath()
    for first, *rest in figure.lines:
        path.moveTo(*first)
        for point in rest:
            path.lineTo(*point)
    canvas.saveState()
    canvas.setStrokeColor(style.stroke or "black")
    canvas.setFillColor(style.fill or "black", style.opacity)
    canvas.setLineWidth(style.width)
    canvas.setLineJoin(1)
    canvas.setDash(list(style.dash))
    canvas.drawPath(path, int(bool(style.stroke)), int(bool(style.fill)))
    canvas.restoreState()


def _draw_legend(canvas: Canvas, chart: Chart, layout: Layout) -> None:
    across = int(layout.map_size[0] // LEGEND_ENTRY)
    down = math.ceil(len(chart.legend) / across)
    step = min(ROW, (LEGEND - 4) / max(down, 1))
    for index, (sample, text) in enumerate(chart.legend):
        row, column = divmod(index, across)
        canvas.saveState()
        canvas.translate(MARGIN + column * LEGEND_ENTRY, layout.table_top - LEGEND + 3 + row * step)
        _draw_figure(canvas, sample)
        write(canvas, 20, 7.5, text, SMALL)
        canvas.restoreState()
