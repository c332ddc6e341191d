"""All that goes in TUNNEL messages about one incident, and which of it goes first."""

from collections.abc import Iterable
from typing import Any

from emberhawk.links import tunnel
from emberhawk.links.mavlink.radio_details import Details
from emberhawk.links.mavlink.radio_pictures import Pictures
from emberhawk.links.mavlink.records import Records
from emberhawk.messages import Fire, Picture, Problem


class RadioSender:
    """Makes one incident's TUNNEL messages.

    Its `next_` methods each give a message that is due, or None.
    """

    def __init__(self, incident: str) -> None:
        self.incident = incident
        self._records = Records(incident)
        self._details = Details(incident)
        self._pictures = Pictures(incident)

    @property
    def has_news(self) -> bool:
        """Of fires. A picture is not worth waiting for."""
        return self._records.has_news or self._details.has_news

    def knows(self, fires: Iterable[Fire], pictures: Iterable[Picture]) -> None:
        """What earlier flights found, which only comes round with the repeats."""
        for fire in filter(_fits_a_record, fires):
            self._records.knows(fire)
            self._details.knows(fire)
            self._pictures.add_fire(fire)
        for picture in pictures:
            self._pictures.knows(picture)

    def add_fire(self, fire: Fire) -> None:
        if _fits_a_record(fire):
            self._records.add(fire)
            self._details.add(fire)
            self._pictures.add_fire(fire)

    def add_picture(self, picture: Picture) -> None:
        if picture.id <= tunnel.MAX_ID:
            self._pictures.add(picture)

    def next_record(self, now: float, problems: list[Problem]) -> Any:
        extra = self._details.ahead_of_records(now, problems)
        if extra:
            return extra.message()
        troubled = {tunnel.trouble_bit(problem.subject) for problem in problems}
        return self._records.next(now, troubled, sparing=self._pictures.has_news)

    def next_detail(self, now: float) -> Any:
        if self._records.has_unsent:
            return None
        extra = self._details.next(now, sparing=self._pictures.has_news)
        return extra and extra.message()

    def next_picture(self, now: float) -> Any:
        extra = self._pictures.next(now)
        return extra and extra.message()


def _fits_a_record(fire: Fire) -> bool:
    return max(fire.id, fire.merged_into or 0) <= tunnel.MAX_ID
