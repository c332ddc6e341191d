"""Turns what a person asks for on the page into a mark."""

import secrets
from typing import Annotated

from pydantic import BaseModel, Field

from emberhawk.ground.job.heat_sources import MAX_ERROR_M, is_exact
from emberhawk.ground.job.marks import MAX_NOTE, Evidence, Mark, Verdict
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import FireKey
from emberhawk.ground.job.status import PlaceStatus

MAX_ID = 64


class MarkRefused(ValueError):
    """A mark that cannot be accepted. The text tells the person why."""


class MarkRequest(BaseModel):
    """A verdict or a note, as the page sends it.

    `seen` is the evidence that the page showed; without it, the mark is about the latest.

    `follows` has the ids of the marks that the page knew of; without it, the mark follows all.
    A request that is sent again has the same `id`, and makes no second mark.
    """

    fire: FireKey
    verdict: Verdict | None = None
    note: Annotated[str, Field(max_length=MAX_NOTE)] = ""
    seen: tuple[Evidence, ...] = ()
    follows: tuple[str, ...] | None = None
    id: Annotated[str, Field(max_length=MAX_ID, default_factory=lambda: secrets.token_hex(8))]


def mark_for(request: MarkRequest, place: Place, time: float) -> Mark | None:
    """None if it would add nothing, as a second tap does."""
    about = request.seen or place.evidence
    verdict = None if _holds_already(request.verdict, place) else request.verdict
    note = request.note.strip()
    if verdict is None and not note:
        return None
    every_id = tuple(mark.id for mark in place.history)
    follows = every_id if request.follows is None else request.follows
    if verdict is Verdict.KNOWN:
        _check_source(about[0], [mark for mark in place.history if mark.id not in follows])
    return Mark(
        id=request.id,
        time=time,
        verdict=verdict,
        note=note,
        about=about,
        revokes=_revoked_by(verdict, place, follows),
        follows=follows if verdict else (),
    )


def forgetting(source: Mark, time: float) -> Mark:
    """The mark that takes a known heat source back."""
    return Mark(
        id=secrets.token_hex(8),
        time=time,
        verdict=None,
        note="No longer a known heat source.",
        about=source.about,
        revokes=(source.id,),
    )


def _check_source(seen: Evidence, unseen_marks: list[Mark]) -> None:
    """It will quieten later jobs too, so it must not come in behind another person's verdict."""
    if not is_exact(seen.position):
        raise MarkRefused(f"A known heat source needs a position within {MAX_ERROR_M:.0f} m.")
    if any(mark.verdict for mark in unseen_marks):
        raise MarkRefused("It was given another verdict meanwhile. Open it, and mark it again.")


def _revoked_by(verdict: Verdict | None, place: Place, follows: tuple[str, ...]) -> tuple[str, ...]:
    """The known heat sources that the verdict takes back."""
    if verdict is Verdict.UNDO or (verdict and place.status is PlaceStatus.KNOWN):
        sources = (mark for mark in place.history if mark.verdict is Verdict.KNOWN)
        return tuple(mark.id for mark in sources if mark.id in follows)
    return ()


def _holds_already(verdict: Verdict | None, place: Place) -> bool:
    if verdict is Verdict.UNDO:
        return place.judgement.mark is None
    return verdict is not None and place.status is PlaceStatus(verdict)
