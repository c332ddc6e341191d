"""The latest of everything that a late listener must be told about one incident."""

from collections.abc import Iterable

from emberhawk.links.urgency import urgency
from emberhawk.messages import Coverage, Fire, Message, Picture

Lasting = Fire | Picture | Coverage
Slot = tuple[object, ...]


def slot_of(message: Lasting) -> Slot:
    """A message replaces the one before it in the same slot."""
    if isinstance(message, Fire):
        return message.type, message.id
    if isinstance(message, Picture):
        return message.type, message.id, message.camera
    return message.type, message.boot, message.start_t


class Holdings:
    """Keeps one incident's latest fires, pictures and coverage.

    A fire of another incident ends the one that is held.
    """

    def __init__(self) -> None:
        self.incident: str | None = None
        self._messages: dict[Slot, Lasting] = {}

    def begin(self, incident: str, known: Iterable[Lasting]) -> list[Lasting]:
        """Gives those that were not held yet."""
        self._follow(incident)
        added = [message for message in known if slot_of(message) not in self._messages]
        self._messages.update((slot_of(message), message) for message in added)
        return added

    def keep(self, message: Message) -> bool:
        """Gives whether it is a fire's first word, or the word that it has become graver."""
        if isinstance(message, Fire):
            self._follow(message.incident)
        if not isinstance(message, Lasting) or message.incident != self.incident:
            return False
        old = self._messages.get(slot_of(message))
        self._messages[slot_of(message)] = message
        if isinstance(message, Fire) and isinstance(old, Fire):
            return urgency(message).is_graver_than(urgency(old))
        return isinstance(message, Fire)

    def get(self, slot: Slot) -> Lasting | None:
        return self._messages.get(slot)

    def all(self) -> list[Lasting]:
        """The oldest slot first."""
        return list(self._messages.values())

    def _follow(self, incident: str) -> None:
        if incident != self.incident:
            self.incident = incident
            self._messages = {}
