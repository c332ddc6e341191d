"""Keeps a fault in a step that an alert can do without from holding the alert up."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from emberhawk.messages import Problem

log = logging.getLogger(__name__)

REPORTED_FOR_S = 30.0


class OptionalSteps:
    """Runs such steps, and remembers those that failed lately."""

    def __init__(self) -> None:
        self._failures: dict[str, tuple[float, str]] = {}
        self._t = 0.0

    @contextmanager
    def attempt(self, name: str, t: float) -> Iterator[None]:
        """An exception ends only this step. `name` says what goes missing."""
        self._t = t
        try:
            yield
        except Exception as error:  # GEOS and OpenCV can refuse any odd shape
            if name not in self._failures:
                log.exception("%s failed", name)
            self._failures[name] = (t, " ".join(str(error).split()))

    def problems(self) -> list[Problem]:
        return [
            Problem.warning("fires", "details_missing", f"{name} failed: {cause}")
            for name, (t, cause) in self._failures.items()
            if self._t - t <= REPORTED_FOR_S
        ]
