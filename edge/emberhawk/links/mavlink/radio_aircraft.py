"""One aircraft's incident as the ground puts it together from TUNNEL payloads."""

from typing import Any

from emberhawk.links import tunnel
from emberhawk.links.mavlink import tunnel_extras, tunnel_outline, tunnel_picture
from emberhawk.links.mavlink.tunnel_extras import Extra, Kind
from emberhawk.links.mavlink.tunnel_picture import Piece
from emberhawk.links.urgency import is_withdrawn
from emberhawk.messages import Aircraft, Fire, Picture, Problem, Stamper, Status

# Until the aircraft has named a problem, one with these subjects must be taken as blinding.
MAY_BLIND = ("rgb", "thermal", "models")


class RadioAircraft:
    """Holds each fire's record and details, which come apart and in any order."""

    def __init__(self, stamp: Stamper, incident: str) -> None:
        self._stamp = stamp
        self._incident = incident
        self._records: dict[int, tunnel.Record] = {}
        self._standing: set[int] = set()
        self._details: dict[int, dict[str, Any]] = {}
        self._pieces: dict[int, list[Piece]] = {}
        self._shown: dict[int, int] = {}  # the checksum of each fire's picture
        self._named_problems: list[Problem] = []
        self._report: tunnel.Report | None = None

    def take_report(self, report: tunnel.Report, t: float) -> list[Fire]:
        self._report = report
        self._named_problems = [
            problem
            for problem in self._named_problems
            if tunnel.trouble_bit(problem.subject) in report.troubled
        ]
        self._records.update({record.id: record for record in report.records})
        fires = [self._fire(record.id, t) for record in report.records]
        self._standing.difference_update(fire.id for fire in fires)
        self._standing.update(fire.id for fire in fires if not is_withdrawn(fire))
        return fires

    def take_extra(self, extra: Extra, t: float) -> list[Fire] | list[Picture]:
        """A kind that this release does not know is passed over."""
        if extra.kind == Kind.PROBLEMS:
            self._named_problems = tunnel_extras.unpack_problems(extra.body)
        elif extra.kind == Kind.RELATIONS:
            return self._take_details(tunnel_extras.unpack_relations(extra.body), t)
        elif extra.kind == Kind.OUTLINE:
            return self._take_details(tunnel_outline.unpack(extra.body), t)
        elif extra.kind == Kind.PICTURE:
            piece = tunnel_picture.unpack_piece(extra.body)
            return self._take_piece(piece, t) if piece else []
        return []

    def status(self, t: float, where: Aircraft | None, more: list[Problem]) -> Status | None:
        """None until a record's header has said how things stand."""
        if self._report is None:
            return None
        problems = [*self._problems(self._report), *more]
        return Status(
            **self._stamp(t),
            ok=not problems,
            problems=problems,
            backend="unknown",
            gate_score=None,
            fires=len(self._standing),
            cameras={},
            incident=self._incident if int(self._incident, 16) else None,
            aircraft=where,
        )

    def _problems(self, report: tunnel.Report) -> list[Problem]:
        problems = list(self._named_problems)
        named = {tunnel.trouble_bit(problem.subject) for problem in problems}
        for subject in report.troubled:
            if subject not in named:
                make = Problem.critical if subject in MAY_BLIND else Problem.warning
                problems.append(make(subject, "reported", "the aircraft reports a problem"))
        if len(self._records) < report.total:
            detail = f"{len(self._records)} of {report.total} fires so far"
            problems.append(Problem.warning("radio", "incomplete", detail))
        return problems

    def _fire(self, number: int, t: float) -> Fire:
        fire = tunnel.fire_of(self._records[number], self._incident, self._stamp(t))
        if is_withdrawn(fire):
            return fire
        return fire.model_copy(update=self._details.get(number, {}))

    def _take_details(self, by_fire: dict[int, dict[str, Any]], t: float) -> list[Fire]:
        """A fire that gains by them is given again, under the revision that it has."""
        changed = []
        for number, fields in by_fire.items():
            before = self._details.get(number, {})
            self._details[number] = before | fields
            if self._details[number] != before and number in self._records:
                changed.append(self._fire(number, t))
        return changed

    def _take_piece(self, piece: Piece, t: float) -> list[Picture]:
        if self._shown.get(piece.fire) == piece.checksum:
            return []
        held = self._pieces.pop(piece.fire, [])
        pieces = [p for p in held if p.checksum == piece.checksum and p.index != piece.index]
        pieces.append(piece)
        if len(pieces) < tunnel_picture.PIECES_NEEDED:
            self._pieces[piece.fire] = pieces
            return []
        picture = tunnel_picture.decode(pieces, self._incident, self._stamp(t))
        if picture is None:
            return []
        self._shown[piece.fire] = piece.checksum
        return [picture]
