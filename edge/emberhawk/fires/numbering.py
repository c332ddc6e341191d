"""One look's tracks, turned into observations and given their numbers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import shapely

from emberhawk.fires.grouping import FlameGroup
from emberhawk.fires.neighbours import PictureNeighbours, side_by_side
from emberhawk.fires.observation import Observation, Place
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Track
from emberhawk.frames import Frame
from emberhawk.geo.looks import Fix, Grade, Look, Sightline
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.geo.view import View
from emberhawk.messages import Reading


@dataclass
class LookNumbering:
    """Takes one look's tracks to the registry, and gives each track its fire's number.

    With `at_once`, every track counts, as it does in a photograph.
    """

    registry: Registry
    frame: Frame
    camera_kind: str
    time: str | None
    view: View | None
    at_once: bool
    looks: dict[Track, Look]

    def counts(self, track: Track) -> bool:
        """Whether it is evidence of a fire yet."""
        return self.at_once or track.proven or track.fire_id is not None

    def number_flames(
        self, groups: Sequence[FlameGroup], neighbours: PictureNeighbours | None, rough: bool
    ) -> list[int | None]:
        """Gives each group's number. `rough` boxes do not show where a fire ends."""
        ground = self._ground_in_view() if any(group.regions for group in groups) else None
        observations = []
        for group in groups:
            unnumbered = not any(track.fire_id for track in group.tracks)
            asks = neighbours and unnumbered and any(map(self.counts, group.tracks))
            touching, beside = (
                neighbours.of(group.tracks, placed=True) if neighbours and asks else ((), ())
            )
            whereabouts = Observation(
                place=group.place,
                fix=group.fix,
                cut_off=group.cut_off or rough,
                view=ground,
                frame_error_m=self.view.middle_error_m if self.view else math.inf,
                touching=touching,
                beside=beside,
            )
            observations.append(self._with_evidence(whereabouts, group.tracks))
        numbers = self.registry.take(observations, self._only_bearings())
        for group, number in zip(groups, numbers, strict=True):
            self._give(number, group.tracks)
        return numbers

    def number_others(
        self, looks: dict[Track, Look], neighbours: PictureNeighbours, share: float
    ) -> None:
        """Number smoke, bearings and what has no place. New ones side by side are one."""
        counted = [track for track in looks if self.counts(track)]
        new = [track for track in counted if not (track.fire_id or placed(looks[track]))]
        chains = side_by_side(new, share) if new else []
        singles = [[track] for track in counted if track.fire_id or placed(looks[track])]
        for tracks in (*singles, *chains):
            lead = min(tracks, key=lambda track: track.sighting.label == "smoke")
            look = looks[lead]
            fix = look if isinstance(look, Fix) else None
            place = Place.of_fix(fix) if fix and placed(fix) else None
            settled = lead.fire_id and not (place or isinstance(look, Sightline))
            touching, beside = ((), ()) if settled else neighbours.of(tracks, place is not None)
            if self.at_once and fix and not place:  # photographs have no tracks to join them
                beside = self.registry.pinned_at(fix.lat, fix.lon)
            whereabouts = Observation(
                place=place,
                sightline=look if isinstance(look, Sightline) else None,
                fix=fix,
                cut_off=True,
                touching=touching,
                beside=beside,
            )
            (number,) = self.registry.take([self._with_evidence(whereabouts, tracks)])
            self._give(number, tracks)

    def _only_bearings(self) -> set[int]:
        """The fires that this frame shows as flames too far off to place, and not otherwise."""
        numbers: dict[bool, set[int | None]] = {True: set(), False: set()}
        for track, look in self.looks.items():
            if track.sighting.label != "smoke":
                numbers[isinstance(look, Sightline)].add(self.registry.current(track.fire_id))
        far = filter(None, numbers[True] - numbers[False])
        return {number for number in far if self.registry.place(number) is None}

    def _with_evidence(self, whereabouts: Observation, tracks: Sequence[Track]) -> Observation:
        """The observation, with what its tracks add to a fire."""
        counted = [track for track in tracks if self.counts(track)]
        sightings = [track.sighting for track in counted]
        return replace(
            whereabouts,
            confirmed=bool(counted),
            camera=self.frame.camera,
            camera_kind=self.camera_kind,
            labels=frozenset(sighting.label for sighting in sightings),
            score=max((sighting.score for sighting in sightings), default=0),
            reading=self._reading(counted),
            t=self.frame.t,
            time=self.time,
            followed=tuple(dict.fromkeys(filter(None, map(self._followed, counted)))),
        )

    def _followed(self, track: Track) -> int | None:
        """The track's number, unless that was a guess which the ground can now decide."""
        if not (track.number_guessed and placed(self.looks[track])):
            return track.fire_id
        return None if self._is_placed_flame(track.fire_id) else track.fire_id

    def _is_placed_flame(self, number: int | None) -> bool:
        current = self.registry.current(number)
        place = self.registry.place(current) if current else None
        return place is not None and place.grade == Grade.FLAME

    def _reading(self, tracks: Iterable[Track]) -> Reading | None:
        """The hottest of their temperatures."""
        peaks = [
            (track.sighting.peak_celsius, track.sighting.peak_is_lower_bound)
            for track in tracks
            if track.sighting.peak_celsius is not None
        ]
        if not peaks:
            return None
        celsius, is_lower_bound = max(peaks)
        return Reading(celsius=celsius, is_lower_bound=is_lower_bound, time=self.time)

    def _give(self, number: int | None, tracks: Iterable[Track]) -> None:
        for track in filter(self.counts, tracks):
            look = self.looks[track]
            if placed(look):
                track.number_guessed = False
            elif track.fire_id is None:
                points_at_it = isinstance(look, Sightline) and self._is_placed_flame(number)
                track.number_guessed = not points_at_it
            track.fire_id = number

    def _ground_in_view(self) -> Footprint | None:
        if self.view is None or self.view.footprint is None:
            return None
        here = Plane(self.view.here.lat, self.view.here.lon)
        return Footprint(here, shapely.Polygon(self.view.footprint).buffer(0))


def placed(look: Look) -> bool:
    """Whether it says more than where the aircraft was."""
    return isinstance(look, Fix) and look.grade > Grade.AIRCRAFT
