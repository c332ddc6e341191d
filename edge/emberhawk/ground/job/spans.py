"""Stretches of time, by which incidents are sorted into jobs."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from emberhawk.ground.job.reports import SAME_DAY_S


class Span(NamedTuple):
    """A stretch of time, from its first instant to its last, in seconds since 1970."""

    first: float
    last: float

    @classmethod
    def of(cls, times: Iterable[float]) -> "Span | None":
        ordered = sorted(times)
        return cls(ordered[0], ordered[-1]) if ordered else None

    def adjoins(self, other: "Span") -> bool:
        """Whether both could be the same day's work."""
        return max(self.first - other.last, other.first - self.last) <= SAME_DAY_S

    def joined(self, other: "Span") -> "Span":
        return Span(min(self.first, other.first), max(self.last, other.last))


def job_name(started: float) -> str:
    """For a job that nobody named: its start, in local time."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(started))
