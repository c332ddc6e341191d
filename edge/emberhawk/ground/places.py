"""A place is one fire, however many aircraft have reported it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emberhawk.ground.coordinates import Coordinates
from emberhawk.ground.geometry import in_space, neighbours
from emberhawk.ground.records import Key, Mark, Moment, Report, Shot
from emberhawk.messages import Bearing, Fire, Position

SAME_FIRE_M = 5.0  # two aircraft may pick different parts of one fire
VAGUE_M = 100.0  # a wider circle could hold another fire, and must not hide in it
SAME_DAY_S = 12 * 3600
CLOCKS_AGREE_S = 60.0
# Each status, in the order of its need for attention, with its words.
STATUSES = {
    "again": "Seen again",
    "unchecked": "Unchecked",
    "confirmed": "Confirmed",
    "unseen": "Not found again",
    "out": "Put out",
    "false": "False alarm",
    "retracted": "Retracted",
}
CLOSED = ("out", "false", "retracted")
KINDS = ("Fire", "Smoke", "Hotspot")


@dataclass(frozen=True, eq=False)
class Place:
    """`reports` has the oldest first. `absorbed` are those that their aircraft merged into them."""

    reports: tuple[Report, ...]
    absorbed: tuple[Report, ...]
    ambiguous: bool  # its aircraft gave the same number in another incident

    @property
    def key(self) -> Key:
        return self.reports[0].key

    @property
    def fires(self) -> list[Fire]:
        return [report.fire for report in self.reports]

    @property
    def members(self) -> tuple[Report, ...]:
        return self.reports + self.absorbed

    @property
    def source(self) -> str:
        return f"{self.key.vehicle} ({self.key.incident[:4]})" if self.ambiguous else self.key[0]

    @property
    def name(self) -> str:
        return f"{self.kind} {self.key.id} {self.source}"

    @cached_property
    def sensors(self) -> list[str]:
        return sorted({sensor for fire in self.fires for sensor in fire.sensors})

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for fire in self.fires for label in fire.labels})

    @property
    def kind(self) -> str:
        return next((kind for kind in KINDS if kind.lower() in self.labels), KINDS[0])

    @property
    def score(self) -> float:
        return max(fire.score for fire in self.fires)

    @cached_property
    def position(self) -> Position | None:
        known = (fire.position for fire in self.fires if fire.position)
        return min(known, key=lambda position: position.error_m, default=None)

    @property
    def bearing(self) -> Bearing | None:
        return None if self.position else self.fires[0].bearing

    @cached_property
    def coordinates(self) -> Coordinates | None:
        return Coordinates.of(self.position.lat, self.position.lon) if self.position else None

    @cached_property
    def hottest(self) -> Fire:
        return max(
            self.fires,
            key=lambda f: (f.peak_celsius is not None, f.peak_celsius, f.peak_is_lower_bound),
        )

    @cached_property
    def first(self) -> Moment | None:
        return min((r.first for r in self.members if r.first), default=None)

    @cached_property
    def last(self) -> Moment | None:
        return max((r.last for r in self.reports if r.last), default=None)

    @cached_property
    def shots(self) -> list[Shot]:
        """The best from each camera."""
        shots = sorted((s for report in self.members for s in report.shots), key=lambda s: s.score)
        return [shot for _, shot in sorted({s.message.camera: s for s in shots}.items())]

    @cached_property
    def mark(self) -> Mark | None:
        return max((r.mark for r in self.members if r.mark), key=lambda m: m.time, default=None)

    @cached_property
    def status(self) -> str:
        if (mark := self.mark) and mark.verdict:
            doubted = mark.verdict in CLOSED and any(_reopens(r, mark) for r in self.reports)
            return "again" if doubted else mark.verdict
        if any(report.active for report in self.reports):
            return "unchecked"
        return self.fires[0].state

    @property
    def open(self) -> bool:
        return self.status not in CLOSED

    @property
    def withdrawn(self) -> bool:
        """A glimpse that its aircraft took back, and that the operator never marked."""
        return self.status == "retracted" and self.mark is None

    @cached_property
    def rank(self) -> tuple[float, ...]:
        """Lower comes first: what burns, flame before smoke and hotspots, then the hottest."""
        order = list(STATUSES).index(self.status)
        tier = order - (self.status == "confirmed")
        peak = self.hottest.peak_celsius or 0
        return tier, KINDS.index(self.kind), order, -peak, -self.score, self.key.id


def _reopens(report: Report, closing: Mark) -> bool:
    """Whether the report says something that the operator did not know when closing the place."""
    own = report.mark if report.mark and report.mark.verdict in CLOSED else None
    if not report.active or (own and own.revision >= report.fire.revision):
        return False
    if closing.verdict == "false":
        return own is None
    return report.last is None or report.last.time > closing.time + CLOCKS_AGREE_S


def group(reports: list[Report]) -> list[tuple[Report, ...]]:
    """Joins the closest first, and only reports that all fit one another.

    Two fires of one aircraft's incident never join: it has seen them apart.
    """
    groups = {report: [report] for report in reports}
    pairs = _matches(reports)
    fitting = {*pairs, *((b, a) for a, b in pairs)}
    for one, other in pairs:
        ours, theirs = groups[one], groups[other]
        if ours is not theirs and all((a, b) in fitting for a in ours for b in theirs):
            ours += theirs
            groups.update(dict.fromkeys(theirs, ours))
    ordered: dict[Report, list[Report]] = {}
    for report in reports:
        ordered.setdefault(groups[report][0], []).append(report)
    return [tuple(members) for members in ordered.values()]


def _matches(reports: list[Report]) -> list[tuple[Report, Report]]:
    """The pairs that could be one fire, the closest first."""
    placed = {
        report: position
        for report in reports
        if (position := report.fire.position)
        and position.error_m <= VAGUE_M
        and report.fire.state != "retracted"
    }
    numbers = {source: n for n, source in enumerate({report.key[:2] for report in placed})}
    if len(numbers) < 2:
        return []
    listed = list(placed)
    sources = np.array([numbers[report.key[:2]] for report in listed])
    errors = np.array([position.error_m for position in placed.values()])
    reach = math.sqrt(2) * errors + SAME_FIRE_M
    one, other, apart = neighbours(in_space(list(placed.values())), reach)
    fits = (sources[one] != sources[other]) & (errors[one] >= errors[other])
    fits &= apart <= np.hypot(errors[one], errors[other]) + SAME_FIRE_M
    closest = np.column_stack([one, other])[fits][np.argsort(apart[fits], kind="stable")]
    return [(listed[a], listed[b]) for a, b in closest.tolist() if _same_day(listed[a], listed[b])]


def _same_day(a: Report, b: Report) -> bool:
    if not (a.first and a.last and b.first and b.last):
        return True
    return max(a.first.time - b.last.time, b.first.time - a.last.time) <= SAME_DAY_S
