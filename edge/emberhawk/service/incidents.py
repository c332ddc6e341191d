"""Which incident the service's fires belong to, and when the links may hear of them."""

import math
from collections.abc import Collection, Iterable, Sequence

from emberhawk.fires.incident import Incident
from emberhawk.links.link import Link
from emberhawk.messages import Fire, Message, Picture, Problem
from emberhawk.pipeline import Pipeline
from emberhawk.storage.background_writer import BackgroundWriter
from emberhawk.storage.journal import is_over


class IncidentSupervisor:
    """Resumes the journal's incident, ends it when it is over, and never lets a key be used twice.

    With `awaits_time`, the journal's fires are held back until GPS time says that they are today's.
    """

    def __init__(
        self, writer: BackgroundWriter, pipeline: Pipeline, links: Sequence[Link], awaits_time: bool
    ) -> None:
        self._writer = writer
        self._pipeline = pipeline
        self._links = links
        self._pictures: dict[tuple[int, str], Picture] = {}
        in_doubt = writer.incident.last_active or _is_bench_test(writer.incident)
        self._undated = writer.incident if awaits_time and in_doubt else None
        self._begin(writer.incident)

    @property
    def incident(self) -> str | None:
        """None while it is not known whether the journal's incident goes on."""
        return None if self._undated else self._pipeline.registry.incident

    @property
    def count(self) -> int:
        records = self._pipeline.registry.records
        if self._undated:
            return sum(records[number].standing for number in self._seen_since_start())
        return self._pipeline.registry.count

    def problem(self) -> Problem | None:
        if not (self._undated and self._undated.fires):
            return None
        detail = "its earlier fires are held back until GPS time shows that they are today's"
        return Problem.warning("journal", "incident_undated", detail)

    def poll(self, t: float, now: str | None) -> None:
        """Call it often. `now` is UTC, once that is known."""
        incident = self._writer.new_incident()
        if incident:
            self._undated = None
            self._begin(incident)
        if self._undated and now:
            self._date(self._undated, t, now)
        self._writer.mark_active(now)

    def secured(self, messages: list[Message], t: float) -> list[Message]:
        """A look's messages, once it is safe to send them.

        If the disk cannot keep their numbers, the fires go on under a new incident's id.
        """
        self._remember(each for each in messages if isinstance(each, Picture))
        fresh = {message.id for message in messages if isinstance(message, Fire)}
        if not fresh or self._writer.secure():
            return messages
        incident = self._writer.branch(ended=False)
        self._carry_into(incident, set(self._pipeline.registry.records), t)
        self._tell_links(but=fresh)
        renamed = {"incident": incident}
        return [
            each.model_copy(update=renamed) if isinstance(each, Fire | Picture) else each
            for each in messages
        ]

    def _begin(self, incident: Incident) -> None:
        self._pipeline.begin(incident)
        self._pictures = {}
        self._remember(incident.pictures)
        self._tell_links()

    def _date(self, incident: Incident, t: float, now: str) -> None:
        self._undated = None
        if is_over(incident.last_active, now) or _is_bench_test(incident):
            today = self._writer.branch(ended=True)
            numbers = self._seen_since_start()
            if not numbers:
                self._begin(Incident(today))
                return
            self._carry_into(today, numbers, t)
        self._tell_links()

    def _carry_into(self, incident: str, numbers: set[int], t: float) -> None:
        self._pipeline.continue_as(incident, numbers, t)
        self._pictures = {
            key: picture.model_copy(update={"incident": incident})
            for key, picture in self._pictures.items()
            if picture.id in numbers
        }
        for picture in self._pictures.values():
            self._writer.record(picture)

    def _remember(self, pictures: Iterable[Picture]) -> None:
        self._pictures |= {(picture.id, picture.camera): picture for picture in pictures}

    def _seen_since_start(self) -> set[int]:
        records = self._pipeline.registry.records.values()
        return {record.id for record in records if record.seen_t > -math.inf}

    def _tell_links(self, but: Collection[int] = ()) -> None:
        """The fires `but` are about to be sent as news."""
        if self._undated:
            return
        registry = self._pipeline.registry
        known = (record for record in registry.records.values() if record.id not in but)
        fires = [record.announced for record in known if record.announced]
        for link in self._links:
            link.begin(registry.incident, fires, list(self._pictures.values()))


def _is_bench_test(incident: Incident) -> bool:
    """Its fires were found with neither GPS time nor a fix, so they may be of any age."""
    if incident.last_active or not incident.fires:
        return False
    fires = [record.announced for record in incident.fires if record.announced]
    return not any(fire.position or fire.bearing for fire in fires)
