"""A job's state with no station round it, and a crew that marks it."""

from itertools import count

from aircraft import INCIDENT, NOON

from emberhawk.ground.job.marking import MarkRequest, mark_for
from emberhawk.ground.job.reports import FireKey, Report
from emberhawk.ground.job.state import JobState

TAPS = count()


def job_of(*fires, marks=None):
    return hear(JobState(marks), *fires)


def hear(job, *fires):
    for each in fires:
        job.add_report(Report.of(each, None if each.time else NOON + next(TAPS)))
    return job


def mark(job, number, verdict, note="", vehicle="hawk-1", incident=INCIDENT, time=None, **fields):
    key = FireKey(vehicle, incident, number)
    request = MarkRequest(fire=key, verdict=verdict, note=note, **fields)
    if made := mark_for(request, job.place(key), time or NOON + next(TAPS)):
        job.marks.add(made)
    return job


def only(job):
    (place,) = job.situation().places
    return place


def statuses(job):
    return {place.name: place.status.value for place in job.situation().places}
