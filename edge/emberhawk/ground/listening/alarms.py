"""What the crew must be told of the aircraft and their links, in words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from emberhawk.ground.listening.fleet import LATE_S, Health, TrackedAircraft
from emberhawk.messages import Problem

NO_NEW_FIRES = "New fires will not show."
NEVER_HEARD = "Nothing has been heard on this link. An aircraft with no other link shows no fires."
ONLY_RADIO = "Fires still come by radio. Previews, full pictures and examined ground do not."
STILL_WHOLE = "Everything still comes by its other link."


class Alarm(NamedTuple):
    """One banner on the page.

    `id` stays the same while the trouble does. A grave one sounds.
    """

    id: str
    grave: bool
    headline: str
    detail: str
    silent_s: float | None = None

    @classmethod
    def warning(cls, id: str, detail: str) -> "Alarm":
        return cls(id, False, "", detail)


def fleet_alarms(
    fleet: list[TrackedAircraft], link_problems: Mapping[str, list[Problem]]
) -> list[Alarm]:
    """An endpoint's trouble is told with the aircraft that it has cut off, or else by itself."""
    alarms = [alarm for aircraft in fleet for alarm in _alarms_of(aircraft, link_problems)]
    explained = {link.endpoint for aircraft in fleet for link in aircraft.lost_links}
    for endpoint, problems in link_problems.items():
        if endpoint not in explained:
            alarms += [Alarm.warning(f"{p.code} {endpoint}", p.text) for p in problems]
    return alarms


def _alarms_of(
    aircraft: TrackedAircraft, link_problems: Mapping[str, list[Problem]]
) -> Iterator[Alarm]:
    if aircraft.lost_links:
        lost = aircraft.lost_links
        causes = [f"{p.text}." for link in lost for p in link_problems.get(link.endpoint, [])]
        yield _loss(aircraft, causes)
    if aircraft.problems:
        blind = aircraft.health is Health.BLIND
        kinds = sorted(f"{problem.subject}/{problem.code}" for problem in aircraft.problems)
        headline = f"{aircraft.name} BLIND" if blind else aircraft.name
        detail = "; ".join(problem.text for problem in aircraft.problems)
        yield Alarm(f"{kinds} {blind} {aircraft.key}", blind, headline, detail)
    delay_s = aircraft.best_link.delay_s
    if delay_s > LATE_S and aircraft.health in (Health.PROBLEM, Health.BLIND):
        detail = f"Its link is slow: messages arrive {delay_s:.0f} s late."
        yield Alarm(f"late {aircraft.key}", False, aircraft.name, detail)


def _loss(aircraft: TrackedAircraft, causes: list[str]) -> Alarm:
    lost = aircraft.lost_links
    silent_s = aircraft.now - max(link.heard for link in lost)
    if aircraft.health is Health.LOST:
        ever_heard = bool(lost[0].vehicle)
        detail = " ".join([*causes, NO_NEW_FIRES if ever_heard else NEVER_HEARD])
        headline = f"{aircraft.name} LOST"
        return Alarm(
            f"lost {aircraft.key}", True, headline, detail, silent_s if ever_heard else None
        )
    left = [link for link in aircraft.links if link not in lost]
    effect = ONLY_RADIO if all(link.is_radio for link in left) else STILL_WHOLE
    names = " and ".join("the radio" if link.is_radio else link.endpoint for link in lost)
    detail = " ".join([f"No contact by {names}.", *causes, effect])
    return Alarm(f"link {names} {aircraft.key}", False, aircraft.name, detail)
