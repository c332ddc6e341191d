"""The aircraft that are heard live: where each is, and whether it can see.

Times are the ground's monotonic clock.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

from emberhawk.geo.legs import Point
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.reports import is_radio_name, may_be_one_aircraft
from emberhawk.ground.job.state import INCIDENT_LETTERS
from emberhawk.links.receiver import patience_s
from emberhawk.messages import Aircraft, Problem, Status

FOOTPRINT_S = 3.0  # each camera is examined at least once a second
LATE_S = 2.0
CATCH_UP_S = 3.0  # after a silence, what was queued comes first and says nothing of now


class Health(str, Enum):
    """What an aircraft's silence about fires is worth."""

    OK = "ok"
    PROBLEM = "problem"
    BLIND = "blind"
    LOST = "lost"
    WAITING = "waiting"


@dataclass(eq=False)
class AircraftLink:
    """One aircraft, as heard on one endpoint. With no `vehicle`, nothing has been heard there."""

    vehicle: str
    endpoint: str
    heard: float
    incident: str = ""
    former_incident: str = ""
    owner: str = ""  # for the radio, the name that the aircraft gives on another link
    boot: str = ""
    gone: bool = False
    returned: float = -math.inf
    status: Status | None = None
    status_heard: float = -math.inf
    delay_s: float = 0.0
    position: Aircraft | None = None
    footprints: dict[str, tuple[float, list[Point]]] = field(default_factory=dict)
    previews: dict[str, tuple[float, SizedPicture]] = field(default_factory=dict)

    @property
    def is_radio(self) -> bool:
        return is_radio_name(self.vehicle)

    def hear(self, now: float) -> None:
        if self.is_lost(now):
            self.returned = now
        self.heard = now
        self.gone = False

    def is_lost(self, now: float) -> bool:
        return self.gone or now - self.heard > patience_s(self.endpoint)

    def current_status(self, now: float) -> Status | None:
        catching_up = self.delay_s > LATE_S and now - self.returned < CATCH_UP_S
        if self.gone or catching_up or now - self.status_heard > patience_s(self.endpoint):
            return None
        return self.status


@dataclass(frozen=True)
class TrackedAircraft:
    """One aircraft at one instant, with all of its links. The radio comes last."""

    name: str
    links: tuple[AircraftLink, ...]
    now: float

    @property
    def key(self) -> str:
        return f"{self.name}@{self.links[0].endpoint}"

    @property
    def best_link(self) -> AircraftLink:
        """The fullest that is current, or else the last that was heard."""
        current = (link for link in self.links if link.current_status(self.now))
        return next(current, None) or max(self.links, key=lambda link: link.heard)

    @property
    def lost_links(self) -> list[AircraftLink]:
        return [link for link in self.links if link.is_lost(self.now)]

    @property
    def problems(self) -> list[Problem]:
        status = self.best_link.current_status(self.now)
        return status.problems if status else []

    @property
    def health(self) -> Health:
        if len(self.lost_links) == len(self.links):
            return Health.LOST
        status = self.best_link.current_status(self.now)
        if status is None:
            return Health.WAITING
        if any(problem.severity == "critical" for problem in status.problems):
            return Health.BLIND
        well = status.ok and not self.lost_links and self.best_link.delay_s <= LATE_S
        return Health.OK if well else Health.PROBLEM

    @property
    def position(self) -> Aircraft | None:
        """The last that is known."""
        return next(
            (link.position for link in (self.best_link, *self.links) if link.position), None
        )

    @property
    def has_fix(self) -> bool:
        """Whether `position` is from its latest status."""
        status = self.best_link.status
        return bool(status and status.aircraft)

    @property
    def footprints(self) -> list[list[Point]]:
        seen = self.links[0].footprints.values()
        return [outline for t, outline in seen if self.now - t < FOOTPRINT_S]

    @property
    def previews(self) -> dict[str, tuple[float, SizedPicture]]:
        """The newest from each camera, with when it came."""
        heard = [item for link in self.links for item in link.previews.items()]
        return dict(sorted(heard, key=lambda item: (item[0], item[1][0])))


class Fleet:
    """Every link on which an aircraft has been heard, and the endpoints that are still silent."""

    def __init__(self, endpoints: Iterable[str], now: float) -> None:
        self._unheard = {endpoint: AircraftLink("", endpoint, now) for endpoint in endpoints}
        self._links: dict[tuple[str, str], list[AircraftLink]] = {}

    def link(self, vehicle: str, endpoint: str, boot: str, now: float) -> AircraftLink:
        """For a message that does not name the aircraft's present incident."""
        self._unheard.pop(endpoint, None)
        links = self._links.setdefault((vehicle, endpoint), [])
        if not links:
            links.append(AircraftLink(vehicle, endpoint, now))
        return next((link for link in links if link.boot == boot), links[0])

    def link_in(self, incident: str, vehicle: str, endpoint: str, now: float) -> AircraftLink:
        """An incident never comes back, so one that does is a second aircraft of the same name."""
        self.link(vehicle, endpoint, "", now)
        links = self._links[vehicle, endpoint]
        same = [link for link in links if link.incident == incident]
        if same:
            return same[0]
        if any(link.former_incident == incident for link in links):
            links.append(AircraftLink(vehicle, endpoint, now))
            link = links[-1]
        else:
            link = min(links, key=lambda link: link.heard)
        link.former_incident = link.incident
        link.incident = incident
        return link

    def boots_of(self, vehicle: str, now: float) -> set[str]:
        """The present boot of each aircraft of this name, where a current status gives it."""
        links = (link for (name, _), own in self._links.items() if name == vehicle for link in own)
        return {link.boot for link in links if link.current_status(now)}

    def forget_lost(self, now: float) -> None:
        """An endpoint that is left with no aircraft shows as silent."""
        for key, links in list(self._links.items()):
            links[:] = [link for link in links if not link.is_lost(now)]
            if not links:
                del self._links[key]
                self._unheard[key[1]] = AircraftLink("", key[1], now)
        for _, endpoint in self._links:
            self._unheard.pop(endpoint, None)

    def aircraft(self, now: float) -> list[TrackedAircraft]:
        """Two aircraft may have one name; a silent one must not hide behind the other."""
        heard = [link for links in self._links.values() for link in links]
        groups: list[list[AircraftLink]] = []
        for link in sorted(heard, key=lambda link: link.is_radio):
            group = _group_of(link, groups, now)
            if group is None:
                groups.append([link])
            else:
                link.owner = group[0].vehicle
                group.append(link)
        names = Counter(group[0].vehicle for group in groups)
        found = [TrackedAircraft(_name(group[0], names), tuple(group), now) for group in groups]
        return found + [TrackedAircraft(e, (link,), now) for e, link in self._unheard.items()]


def _group_of(
    link: AircraftLink, groups: list[list[AircraftLink]], now: float
) -> list[AircraftLink] | None:
    """The other links of its aircraft. One may have been down while the incident changed."""
    others = [group for group in groups if group[0].endpoint != link.endpoint]
    for group in others:
        same_incident = link.incident and link.incident == group[0].incident
        if same_incident and may_be_one_aircraft(group[0].vehicle, link.vehicle):
            return group
    for group in others:
        one_is_down = link.is_lost(now) or group[0].is_lost(now)
        if one_is_down and link.owner == group[0].vehicle and not group[0].is_radio:
            return group
    return None


def _name(link: AircraftLink, names: Counter[str]) -> str:
    if names[link.vehicle] == 1:
        return link.vehicle
    return f"{link.vehicle} ({link.incident[:INCIDENT_LETTERS] or link.endpoint})"
