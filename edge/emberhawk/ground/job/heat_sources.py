"""Known heat sources, such as a chimney or a pump: which of a job's reports lie on one."""

from collections.abc import Sequence

import numpy as np

from emberhawk.ground.job.geometry import in_space
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.job.reports import Report
from emberhawk.messages import FireState, Position

MAX_ERROR_M = 15.0  # a wider circle could hold a real fire beside the source
MAX_APART_M = 10.0  # further off it is a fire of its own, whatever the two radii could explain


def is_exact(position: Position | None) -> bool:
    """Whether a position is good enough to be a known source, or to be taken for one."""
    return position is not None and position.error_m <= MAX_ERROR_M


def reports_on_sources(reports: Sequence[Report], sources: Sequence[Mark]) -> dict[Report, Mark]:
    """A source takes only the nearest report of each incident: its aircraft saw the others apart.

    `sources` has the oldest first, and a later one wins.
    """
    if not sources:
        return {}
    placed = {
        report: report.fire.position
        for report in reports
        if report.fire.position
        and is_exact(report.fire.position)
        and report.fire.state != FireState.RETRACTED
    }
    listed = list(placed)
    points = in_space([(position.lon, position.lat) for position in placed.values()])
    errors = np.array([position.error_m for position in placed.values()])
    found = {}
    for source in sources:
        marked = source.about[0]
        if marked.position is None:
            continue
        centre = in_space([(marked.position.lon, marked.position.lat)])
        apart = np.linalg.norm(points - centre, axis=1)
        reach_m = np.minimum(np.hypot(errors, marked.position.error_m), MAX_APART_M)
        near = np.flatnonzero(apart <= reach_m)
        taken = {marked.key.incident}
        for index in near[np.argsort(apart[near])]:
            if listed[index].key.incident not in taken:
                taken.add(listed[index].key.incident)
                found[listed[index]] = source
    return found
