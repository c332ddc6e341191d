"""The kinds of picture that evaluation draws."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from emberhawk.frames import Array
from emberhawk.messages import Sighting

SHEET_COLUMNS, SHEET_PICTURES = 4, 16


def panels(rows: int, columns: int, width: float = 4, height: float = 3.4) -> tuple[Figure, Any]:
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def draw_curves(path: Path, charts: Mapping[str, Mapping[str, Array]]) -> None:
    """A chart for each title, with named curves of precision at evenly spaced recalls."""
    figure, axes = panels(1, len(charts), 5, 4)
    for chart, (title, curves) in zip(axes.flat, charts.items(), strict=True):
        for name, precision in curves.items():
            chart.plot(np.linspace(0, 1, len(precision)), precision, label=name)
        chart.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        chart.legend()
    figure.savefig(path)


def draw_confusion(path: Path, truth: Array, said: Array, names: Sequence[str]) -> None:
    """With no samples, no picture."""
    path.unlink(missing_ok=True)
    if not len(truth):
        return
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (np.asarray(truth, int), np.asarray(said, int)), 1)
    figure, ((chart,),) = panels(1, 1, 4.5, 4)
    chart.imshow(counts / counts.sum(1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1.6)
    for (row, column), count in np.ndenumerate(counts):
        chart.text(column, row, count, ha="center", va="center")
    chart.set(xlabel="Said", ylabel="True", xticks=range(len(names)), yticks=range(len(names)))
    chart.set(xticklabels=names, yticklabels=names)
    figure.savefig(path)


def draw_picture(
    chart: Any, title: str, pixels: Array, found: Iterable[Sighting] = (), true: Any = ()
) -> None:
    """BGR or one channel. What was found is magenta, and the true boxes are dashed cyan."""
    chart.imshow(pixels[..., ::-1] if pixels.ndim == 3 else pixels, cmap="gray")
    chart.set_title(title, fontsize=8, parse_math=False)
    chart.set_axis_off()
    for x1, y1, x2, y2 in true:
        chart.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color="cyan", ls="--"))
    for sighting in found:
        x1, y1, x2, y2 = sighting.box
        chart.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color="magenta"))
        label = f"{sighting.label} {sighting.score:.2f}"
        chart.text(x1, y1, label, color="magenta", fontsize=8, va="top", clip_on=True)


def draw_sheet(path: Path, pictures: Sequence[tuple[Any, ...]]) -> None:
    """Of the first pictures, each as the arguments of `draw_picture`. With none, no sheet."""
    path.unlink(missing_ok=True)
    if shown := pictures[:SHEET_PICTURES]:
        figure, axes = panels(-(-len(shown) // SHEET_COLUMNS), SHEET_COLUMNS, 3.5, 2.7)
        for chart in axes.flat:
            chart.set_axis_off()
        for chart, picture in zip(axes.flat, shown, strict=False):
            draw_picture(chart, *picture)
        figure.savefig(path)
