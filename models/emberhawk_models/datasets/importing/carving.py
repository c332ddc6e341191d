"""The splits that the makers did not give, cut so that neighbouring frames stay together."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from emberhawk_models.datasets.importing.items import Item

LONGEST_BLOCK = 2000  # a long set is cut in several places, so that `val` has several scenes


def carve(items: list[Item], *, frames: bool) -> list[Item]:
    """With `frames`, the last ones before each cut are left out: they look like the next."""
    has_val = any(item.split == "val" for item in items)
    splits = _carved([item for item in items if not item.split], ["val", "test"], frames)
    if not has_val:
        splits |= _carved([item for item in items if item.split == "train"], ["val"], frames)
    placed = (
        item if item.split == "test" else replace(item, split=splits.get(_group(item), item.split))
        for item in items
    )
    return [item for item in placed if item.split]


def _carved(items: list[Item], wanted: list[str], frames: bool) -> dict[str, str | None]:
    splits: dict[str, str | None] = {}
    for run in _runs(items):
        for block in np.array_split(np.array(run, object), -(-len(run) // LONGEST_BLOCK)):
            splits |= dict(zip(block, _cut(len(block), wanted, frames), strict=True))
    return splits


def _group(item: Item) -> str:
    return item.group or str(item.path)


def _runs(items: list[Item]) -> list[list[str]]:
    """The groups with fire and those without, each in order, so that every split gets both."""
    runs = defaultdict(list)
    for group, burning in {_group(item): item.burning for item in items}.items():
        runs[burning].append(group)
    return list(runs.values())


def _cut(count: int, wanted: list[str], frames: bool) -> list[str | None]:
    """A tenth for each wanted split, from the end. Training keeps at least one."""
    gap = [None] * (count // 100 if frames else 0)
    tail: list[str | None] = []
    for split in wanted[: count - 1]:
        tail += [*gap, *[split] * max(count // 10, 1)]
    return [*["train"] * (count - len(tail) - len(gap)), *tail, *gap]
