"""The fires of one incident: the one place that numbers them and changes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from emberhawk.fires.association import Decision, Merge, New, associate, search_radius_m
from emberhawk.fires.incident import Incident
from emberhawk.fires.index import PlaceIndex
from emberhawk.fires.matching import match_pattern, pattern_reach_m
from emberhawk.fires.news import has_news
from emberhawk.fires.observation import LARGEST_SPOT_M, SURE_M, KnownFire, Observation, Place
from emberhawk.fires.record import FireRecord, Shape
from emberhawk.fires.spotting import SPOTTING_RANGE_M, spotting_distance_m
from emberhawk.geo.looks import Grade
from emberhawk.geo.plane import Footprint, Plane, as_points
from emberhawk.messages import Fire, FireState, Stamper
from emberhawk.settings.policy import Policy

WHOLE_SHARE = 0.5  # an observation this large against its fire is the whole of it
CONFUSABLE_REACHES = 4  # of the furthest that an unmatched spot joins


class Registry:
    """Applies `associate`'s decisions, and says which fires have news."""

    def __init__(self, incident: Incident, policy: Policy) -> None:
        self.incident = incident.id
        self.records: dict[int, FireRecord] = {}
        self._policy = policy
        self._known: dict[int, KnownFire] = {}
        self._index = PlaceIndex()
        self._pins = PlaceIndex()  # of fires that have only the aircraft's own place
        self._bearings_only: set[int] = set()
        self._areas: set[int] = set()
        self._changed: set[int] = set()
        self._due: set[int] = set()  # announced next, however small the change
        self._enlarged: set[int] = set()  # by a merger, since their outlines were drawn
        self._last_number = max([incident.reserved, *(record.id for record in incident.fires)])
        for record in incident.fires:
            self.records[record.id] = record
            self._file(record)
        self._changed.clear()

    @property
    def count(self) -> int:
        """How many fires stand: neither merged nor retracted."""
        return sum(record.standing for record in self.records.values())

    def place(self, number: int) -> Place | None:
        """Where a fire is, if that is known."""
        return self._known[number].place

    def near(self, lat: float, lon: float, within_m: float) -> list[FireRecord]:
        """The placed fires that may reach to within the distance."""
        return [self.records[number] for number in sorted(self._index.near(lat, lon, within_m))]

    def pinned_at(self, lat: float, lon: float) -> tuple[int, ...]:
        """The fires that have only the aircraft's place, and that about here."""
        return tuple(sorted(self._pins.near(lat, lon, 0)))

    def current(self, number: int | None) -> int | None:
        """The number under which a fire lives on."""
        record = self.records.get(number or 0)
        while record and record.merged_into:
            record = self.records.get(record.merged_into)
        return record.id if record else None

    def take(
        self, observations: Sequence[Observation], elsewhere: Iterable[int] = ()
    ) -> list[int | None]:
        """Take things that one frame shows apart. Gives their numbers; None if unconfirmed.

        `elsewhere` are fires that the frame shows in other places.
        """
        matched = self._match_spots(observations)
        claimed = {*matched.values(), *elsewhere}
        numbers: list[int | None] = [None] * len(observations)
        for row in sorted(range(len(observations)), key=lambda row: _turn(observations[row])):
            observation = observations[row]
            if not observation.confirmed:
                continue
            claimed.discard(matched.get(row, 0))
            observation = replace(observation, followed=self._leads(observation, matched.get(row)))
            decision = associate(observation, self._candidates(observation, claimed), self._policy)
            record = self._apply(decision)
            record.add(observation)
            self._file(record)
            if _is_whole(observation, self.place(record.id)):
                claimed.add(record.id)
            numbers[row] = record.id
        numbers = [self.current(number) for number in numbers]
        self._note_apart(observations, numbers)
        for number in set(filter(None, numbers)):
            self._find_parent(self.records[number])
        return numbers

    def not_found(self, number: int) -> None:
        """Take it that a fire was looked at again, and was not there."""
        self.records[number].not_found()
        self._changed.add(number)

    def extend(self, number: int, extent: Footprint) -> None:
        """Take the ground that the heat map now gives a fire."""
        self.records[number].extent = extent
        self._file(self.records[number])

    def reshape(self, number: int, shape: Shape, final: bool) -> None:
        """Take a fire's new outline, and see what it has enclosed and what lies outside it."""
        record = self.records[number]
        record.shape = shape
        self._enlarged.discard(number)
        self._changed.add(number)
        if final and not _has_told(record.announced, shape):
            self._due.add(number)
        place = self.place(number)
        if place is None or not place.is_area:
            return
        for other in self.near(place.lat, place.lon, place.size_m + SPOTTING_RANGE_M):
            if other is not record and not record.merged_into:
                self._reconsider(other, record)
                self._find_parent(other)

    def next_enlarged(self) -> FireRecord | None:
        """A fire that has absorbed ground which its outline lacks. Each is given once."""
        return self.records[self._enlarged.pop()] if self._enlarged else None

    def announce(self, stamp: Stamper, t: float) -> list[Fire]:
        """A message for each fire with news, spot fires first."""
        records = [self.records[number] for number in sorted(self._changed)]
        records.sort(key=lambda record: record.spot_of is None)
        messages = []
        for record in records:
            if record.id in self._due or has_news(record, t):
                record.announced = record.message(self.incident, stamp(t))
                record.announced_t = t
                messages.append(record.announced)
        self._changed.clear()
        self._due.clear()
        return messages

    def continue_as(self, incident: str, numbers: Iterable[int]) -> None:
        """Carry these fires, under their numbers, into another incident, and forget the rest."""
        self.incident = incident
        for number in self.records.keys() - set(numbers):
            del self.records[number], self._known[number]
            self._index.file(number, None)
            self._pins.file(number, None)
            self._enlarged.discard(number)
            for each in (self._bearings_only, self._areas, self._changed, self._due):
                each.discard(number)
        for record in self.records.values():
            if record.announced:
                record.announced = record.announced.model_copy(update={"incident": incident})

    def _match_spots(self, observations: Sequence[Observation]) -> dict[int, int]:
        """The known spots that the frame's pattern gives to observations, by their rows."""
        places = {
            row: each.place
            for row, each in enumerate(observations)
            if each.place and self._is_in_pattern(each, each.place)
        }
        if not places:
            return {}
        first = next(iter(places.values()))
        plane = Plane(first.lat, first.lon)
        points = plane.east_north([(place.lat, place.lon) for place in places.values()])
        within = np.hypot(*points.T).max() + pattern_reach_m(list(places.values()))
        nearby = (self._known[n] for n in sorted(self._index.near(first.lat, first.lon, within)))
        spots = [fire for fire in nearby if _is_spot(fire.place)]
        rows = list(places)
        matches = match_pattern([observations[row] for row in rows], spots)
        return {rows[position]: number for position, number in matches.items()}

    def _is_in_pattern(self, observation: Observation, place: Place) -> bool:
        """A spot whose height is newly solved has jumped, perhaps to where another seems to be."""
        if place.grade != Grade.FLAME or observation.is_front:
            return False
        followed = map(self.place, filter(None, map(self.current, observation.followed)))
        was_vague = any(old and old.error_m > SURE_M and not old.height_solved for old in followed)
        return not (place.height_solved and was_vague)

    def _leads(self, observation: Observation, matched: int | None) -> tuple[int, ...]:
        """The numbers that the picture suggests. Among embers, tracks slip too often to count."""
        numbers = list(filter(None, map(self.current, observation.followed)))
        place = observation.place
        if place and not self._policy.joins_parts and _is_spot(place) and place.error_m <= SURE_M:
            numbers = [n for n in numbers if not _is_settled_spot(self.place(n), place)]
        first = self.current(matched)
        return tuple(dict.fromkeys([first, *numbers] if first else numbers))

    def _candidates(self, observation: Observation, claimed: set[int]) -> list[KnownFire]:
        """The few fires that the observation could be."""
        numbers = {*observation.followed, *observation.touching, *observation.beside}
        place = observation.place
        if place:
            radius = search_radius_m(place, self._policy)
            near = self._index.near(place.lat, place.lon, radius)
            if place.grade == Grade.FLAME:  # among many spots, nearly all are spoken for
                near = (near - claimed) | {n for n in near & claimed if self.records[n].extent}
            numbers |= near | self._bearings_only
        elif observation.sightline and not observation.followed:
            numbers |= self.records.keys()
        fires = (self._known[n] for n in numbers if not self.records[n].merged_into)
        return [replace(fire, claimed=True) if fire.id in claimed else fire for fire in fires]

    def _apply(self, decision: Decision) -> FireRecord:
        """Gives the fire that the observation belongs to."""
        if isinstance(decision, New):
            self._last_number += 1
            record = FireRecord(self._last_number, perhaps_same_as=decision.perhaps_same_as)
            self.records[record.id] = record
            return record
        record = self.records[decision.id]
        if isinstance(decision, Merge):
            for number in decision.absorbed:
                self._merge(record, self.records[number])
        return record

    def _merge(self, survivor: FireRecord, absorbed: FireRecord) -> None:
        if absorbed.state == FireState.ACTIVE:
            survivor.become(FireState.ACTIVE)
        if absorbed.extent:
            self._enlarged.add(survivor.id)
        survivor.absorb(absorbed)
        self._file(absorbed)
        self._file(survivor)

    def _reconsider(self, record: FireRecord, outlined: FireRecord) -> None:
        """Ask whether a fire's own place now shows it to be part of an outline."""
        place = self.place(record.id)
        if place is None or not outlined.extent or not _within_bounds(place, outlined.extent):
            return
        itself = Observation(replace(place, footprint=None), followed=(record.id,))
        both = [self._known[record.id], self._known[outlined.id]]
        decision = associate(itself, both, self._policy)
        if isinstance(decision, Merge):
            self._apply(decision)

    def _find_parent(self, record: FireRecord) -> None:
        """Name the nearest outlined fire of which this one is a spot fire, if there is one."""
        distance, parent = min(self._possible_parents(record), default=(None, None))
        if (parent, distance) != (record.spot_of, record.edge_distance_m):
            record.spot_of = parent
            record.edge_distance_m = distance
            self._changed.add(record.id)

    def _possible_parents(self, record: FireRecord) -> Iterator[tuple[float, int]]:
        """The distance from the edge of each, and its number."""
        place = self.place(record.id)
        if not (place and place.grade == Grade.FLAME and record.seen_whole):
            return
        for number in self._areas - {record.id}:
            parent = self.records[number]
            outline = self.place(number)
            if outline and parent.shape and parent.standing:
                distance = spotting_distance_m(place, outline, parent.shape.unseen_edge is None)
                if distance:
                    yield distance, number

    def _note_apart(self, observations: Sequence[Observation], numbers: list[int | None]) -> None:
        """Remember which fires this frame shows side by side.

        Its places share their errors, so it can tell fires apart even inside their radii.
        """
        flames = [
            (number, each.place)
            for number, each in zip(numbers, observations, strict=True)
            if number and each.place and each.place.grade == Grade.FLAME
        ]
        if len(flames) < 2:
            return
        seen = np.array([number for number, _ in flames])
        plane = Plane(flames[0][1].lat, flames[0][1].lon)
        points = as_points(plane.east_north([(each.lat, each.lon) for _, each in flames]))
        reaches = [self._confusable_m(place) for _, place in flames]
        rows, others = shapely.STRtree(points).query(points, "dwithin", reaches)
        neighbours = np.split(seen[others], np.flatnonzero(np.diff(rows)) + 1)
        areas = self._areas.intersection(seen.tolist())
        for number, beside in zip(seen.tolist(), neighbours, strict=True):
            record = self.records[number]
            fresh = areas.union(beside.tolist()) - record.apart - {number}
            if fresh:
                record.apart |= fresh
                self._known[number] = replace(self._known[number], apart=frozenset(record.apart))

    def _confusable_m(self, place: Place) -> float:
        """Fires further from this one than this are never merged with it."""
        reach = min(max(place.error_m, SURE_M), CONFUSABLE_REACHES * self._policy.unmatched_reach_m)
        return max(reach, self._policy.same_fire_m) + place.size_m

    def _file(self, record: FireRecord) -> None:
        """Bring the indexes up to date with a record that has changed."""
        doubted = self.current(record.perhaps_same_as)
        told_apart = doubted in record.apart or doubted == record.id
        record.perhaps_same_as = None if told_apart else doubted
        known = record.known()
        self._known[record.id] = known
        self._index.file(record.id, known.place)
        pin = record.estimate.mean if record.estimate and not record.merged_into else None
        unaimed = pin and pin.grade == Grade.AIRCRAFT
        self._pins.file(record.id, Place(pin.lat, pin.lon, 0) if pin and unaimed else None)
        self._changed.add(record.id)
        bearings_only = bool(record.sightlines) and not (known.place or record.merged_into)
        _keep_in(self._bearings_only, record.id, bearings_only)
        _keep_in(self._areas, record.id, bool(known.place and known.place.is_area))


def _keep_in(numbers: set[int], number: int, belongs: bool) -> None:
    if belongs:
        numbers.add(number)
    else:
        numbers.discard(number)


def _turn(observation: Observation) -> float:
    """Spots go before fronts, and small fronts before large, so that none is taken for a part."""
    return observation.place.size_m if observation.place and observation.is_front else 0


def _is_spot(place: Place | None) -> bool:
    return place is not None and place.grade == Grade.FLAME and place.size_m <= LARGEST_SPOT_M


def _is_settled_spot(known: Place | None, seen: Place) -> bool:
    """Whether its place is good enough that only the pattern should say which spot it is."""
    if known is None or not _is_spot(known) or known.footprint or seen.footprint:
        return False
    return known.error_m <= SURE_M and (known.height_solved or not seen.height_solved)


def _is_whole(observation: Observation, fire: Place | None) -> bool:
    """Whether nothing else in the frame can be this fire too."""
    place = observation.place
    if place is None or fire is None or place.grade != Grade.FLAME:
        return False
    if not (fire.is_area or observation.is_front):
        return True
    return not observation.cut_off and place.size_m >= WHOLE_SHARE * fire.size_m


def _within_bounds(place: Place, extent: Footprint) -> bool:
    east, north = extent.plane.east_north((place.lat, place.lon))
    west_edge, south_edge, east_edge, north_edge = extent.shape.bounds
    return bool(west_edge <= east <= east_edge and south_edge <= north <= north_edge)


def _has_told(fire: Fire | None, shape: Shape) -> bool:
    """Whether the last message gave this very shape."""
    if fire is None:
        return False
    told = (fire.outline, fire.unseen_edge, fire.heat, fire.growth)
    return told == (shape.outline, shape.unseen_edge, shape.heat, shape.growth)
