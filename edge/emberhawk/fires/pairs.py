"""Pairing rows one to one, and linking pairs into groups."""

import numpy as np

from emberhawk.frames import Array


def nearest_pairs(rows: Array, columns: Array, costs: Array) -> dict[int, int]:
    """Of the pairs that are allowed, rows to columns, one to one, the cheapest first."""
    order = np.argsort(costs, kind="stable")
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs


def connected_groups(count: int, pairs: Array) -> list[list[int]]:
    """The numbers below `count`, in groups that the rows of `pairs` link. Each is in order."""
    leaders = list(range(count))

    def leader(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    for one, other in pairs[pairs[:, 0] != pairs[:, 1]].tolist():
        leaders[leader(one)] = leader(other)
    groups: dict[int, list[int]] = {}
    for member in range(count):
        groups.setdefault(leader(member), []).append(member)
    return list(groups.values())
