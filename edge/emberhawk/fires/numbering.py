"""Which fire each track is: on the ground where its place is known, else in the picture."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from emberhawk.fires import matching
from emberhawk.fires.atlas import Atlas
from emberhawk.fires.record import FireRecord, distance_m
from emberhawk.fires.tracks import Track, Tracker, gaps
from emberhawk.frames import Camera
from emberhawk.geo.looks import Fix, Grade, Look, Sightline
from emberhawk.settings import Settings

# Tracks closer than this, in frame widths, are parts of one fire.
SAME_FIRE = {"patrol": 0.12, "mopup": 0.015}
TOUCHING = 0.02
IN_VIEW_S = 1.5
STRETCH = 1.5  # a track keeps its number until it is this much further off than it could join


def placed(look: Look) -> Fix | None:
    return look if isinstance(look, Fix) and look.grade > Grade.AIRCRAFT else None


def flame(look: Look) -> Fix | None:
    return look if isinstance(look, Fix) and look.grade == Grade.FLAME else None


@dataclass
class Numbering:
    """The numbering of one look's tracks."""

    settings: Settings
    trackers: Mapping[Camera, Tracker]
    records: Atlas
    camera: Camera
    looks: dict[Track, Look]

    def assign(self) -> dict[int, list[Track]]:
        """Number the tracks and add their evidence. Gives each fire's, best first."""
        found: dict[int, list[Track]] = {}
        spots = self._match_spots(found) if self.settings.profile == "mopup" else set()
        for track in (track for track in self.looks if track not in spots):
            self._check_number(track)
        waiting = [track for track in self.looks if track.proven or track.fire_id]
        waiting.sort(key=lambda track: track.sighting.label == "smoke")
        while waiting:  # known fires spread first, so that a long front gets one number
            for track in waiting:
                if track.fire_id is None and track not in spots and (record := self._join(track)):
                    track.fire_id = record.id
                if track.fire_id:
                    self._add(track, self.records[track.fire_id], found)
            if all(track.fire_id is None for track in waiting):
                waiting[0].fire_id = self.records.new().id
            else:
                waiting = [track for track in waiting if track.fire_id is None]
        return found

    def _add(self, track: Track, record: FireRecord, found: dict[int, list[Track]]) -> None:
        record.add_sighting(self.camera, track.sighting)
        if record.id not in found:  # one look a frame, from its best part
            record.add_look(self.looks[track])
            self.records.file(record)
        found.setdefault(record.id, []).append(track)

    def _match_spots(self, found: dict[int, list[Track]]) -> set[Track]:
        """A number that is given up goes into `found` with no tracks."""
        fixes = {track: fix for track, look in self.looks.items() if (fix := flame(look))}
        if not fixes:
            return set()
        before = [track.fire_id for track in fixes]
        numbers = matching.match_spots(self.records, list(fixes.values()), before)
        for track, number in zip(fixes, numbers, strict=True):
            own = self.records.get(track.fire_id or 0)
            if own and not own.place and not own.merged_into:  # numbered in a gap in the telemetry
                if number is None:
                    continue
                self.records[number].swallow(own)
                self.records.file(self.records[number], own)
                found[own.id] = []
            track.fire_id = number if track.proven or track.fire_id else None
        return set(fixes)

    def _check_number(self, track: Track) -> None:
        """Follow merges, and let go of a number that the track has carried to another fire."""
        while track.fire_id and (into := self.records[track.fire_id].merged_into):
            track.fire_id = into
        if track.fire_id is None:
            return
        record, look = self.records[track.fire_id], self.looks[track]
        fix, place = placed(look), record.place
        if fix and place:
            parts = [
                part for other in self._parts(track, record) if (part := flame(self.looks[other]))
            ]
            nearest = all(distance_m(fix, place) <= distance_m(part, place) for part in parts)
            near = distance_m(fix, place) <= STRETCH * matching.reach_m(
                fix, place, self._same_fire_m
            )
            keeps = near and (nearest or not self._seen_apart(track, record, STRETCH))
        elif isinstance(look, Sightline):  # on an unmapped hillside its least range may be wrong
            keeps = self._in_line(track, look.model_copy(update={"beyond_m": 0}), record, STRETCH)
        else:
            keeps = True
        if not keeps:
            track.fire_id = None

    def _join(self, track: Track) -> FireRecord | None:
        look, in_frame = self.looks[track], {other.fire_id for other in self.looks}

        def free(records: Iterable[FireRecord]) -> Iterator[FireRecord]:
            return (r for r in records if r.id not in in_frame or not self._seen_apart(track, r))

        if fix := placed(look):
            near = next(free(matching.fires_at(self.records, fix, self._same_fire_m)), None)
            near = near or self._neighbour(track)
            return near or matching.fire_towards(free(self.records.bearings_only()), fix)
        if isinstance(look, Sightline):
            return self._neighbour(track) or matching.fire_along(free(self.records.values()), look)
        return self._neighbour(track)

    def _neighbour(self, track: Track) -> FireRecord | None:
        """The fire of the nearest track in either camera's picture, if the ground allows it."""
        known = [
            (other, self._frame_width(name) / self._frame_width(self.camera), record)
            for name, tracker in self.trackers.items()
            for other in tracker.tracks
            if (record := self.records.get(other.fire_id or 0)) and not record.merged_into
        ]
        boxes = np.reshape([other.box * scale for other, scale, _ in known], (-1, 4))
        distances = gaps(track.box, boxes) - [other.doubt * scale for other, scale, _ in known]
        near = (
            known[i]
            for i in np.argsort(distances)
            if distances[i] <= SAME_FIRE[self.settings.profile]
        )
        return next(
            (record for other, _, record in near if self._may_join(track, other, record)), None
        )

    def _may_join(self, track: Track, other: Track, record: FireRecord) -> bool:
        look = self.looks[track]
        if isinstance(look, Sightline):
            return self._in_line(track, look, record)
        if not placed(look):
            return True
        both_flames = flame(look) and record.place and record.place.grade == Grade.FLAME
        return track.seen_t - other.seen_t <= IN_VIEW_S and not both_flames

    def _in_line(
        self, track: Track, line: Sightline, record: FireRecord, stretch: float = 1
    ) -> bool:
        touches = any(_touch(track, part) for part in self._parts(track, record))
        return touches or matching.points_at(line, record, stretch)

    def _seen_apart(self, track: Track, record: FireRecord, stretch: float = 1) -> bool:
        """One frame's fixes share their errors, so it can tell flames apart inside their radii."""
        fix = flame(self.looks[track])
        parts = {t: part for t in self._parts(track, record) if (part := flame(self.looks[t]))}
        return bool(fix and parts) and not any(
            _touch(track, other)
            or distance_m(fix, part) <= stretch * (self._same_fire_m + fix.size_m + part.size_m)
            for other, part in parts.items()
            if fix
        )

    def _parts(self, track: Track, record: FireRecord) -> list[Track]:
        """The fire's other tracks in this frame."""
        return [other for other in self.looks if other.fire_id == record.id and other is not track]

    def _frame_width(self, camera: Camera) -> float:
        """The cameras look the same way, and unless both fields of view are given, equally wide."""
        hfov = self.settings.camera(camera).hfov_deg
        both = self.settings.rgb.hfov_deg and self.settings.thermal.hfov_deg
        return math.tan(math.radians(hfov / 2)) if hfov and both else 1

    @property
    def _same_fire_m(self) -> float:
        return self.settings.fires.same_fire_m


def _touch(a: Track, b: Track) -> bool:
    return bool(gaps(a.box, b.box[None])[0] <= TOUCHING)
