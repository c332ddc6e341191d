"""Figures as Markdown and JSON files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from emberhawk_models.evaluation.scores import Figures


def write_figures(figures: Figures, out: Path) -> None:
    (out / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    (out / "tables.md").write_text("\n\n".join(_sections(figures, ())) + "\n", "utf-8")


def _sections(figures: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Groups with the same keys become the rows of one table."""
    groups = {name: value for name, value in figures.items() if isinstance(value, dict)}
    plain = {name: value for name, value in figures.items() if name not in groups}
    tabular = len(groups) > 1 and len({tuple(group) for group in groups.values()}) == 1
    if path and (plain or tabular):
        yield f"## {': '.join(path)}"
    if plain:
        yield _table([list(plain), list(plain.values())])
    if tabular:
        head = ["", *next(iter(groups.values()))]
        yield _table([head, *([name, *group.values()] for name, group in groups.items())])
    else:
        for name, group in groups.items():
            yield from _sections(group, (*path, name))


def _table(rows: list[list[Any]]) -> str:
    head, *body = ("| " + " | ".join(map(_cell, row)) + " |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def _cell(value: object) -> str:
    """File names are users' text."""
    text = "" if value is None else " ".join(str(value).split())
    return "".join(f"\\{c}" if c in "\\|<[*`" else c for c in text)
