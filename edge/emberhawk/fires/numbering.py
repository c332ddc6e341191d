"""Which fire each track is: on the ground where its place is known, else in the picture."""

import math
from collections.abc import Mapping

import numpy as np

from emberhawk.fires.matching import fire_along, fire_at, fire_towards, match_spots, reach_m
from emberhawk.fires.record import FireRecord, distance_m
from emberhawk.fires.tracks import Track, Tracker, gaps
from emberhawk.frames import Camera
from emberhawk.geo.looks import Fix, Grade, Look, Sightline
from emberhawk.settings import Settings

# Tracks closer than this, in frame widths, are parts of one fire.
SAME_FIRE = {"patrol": 0.12, "mopup": 0.015}
IN_VIEW_S = 1.5


def placed(look: Look) -> Fix | None:
    return look if isinstance(look, Fix) and look.grade > Grade.AIRCRAFT else None


class Numbering:
    def __init__(
        self, settings: Settings, trackers: Mapping[Camera, Tracker], records: dict[int, FireRecord]
    ) -> None:
        self._settings, self._trackers, self._records = settings, trackers, records
        rgb, thermal = settings.rgb.hfov_deg, settings.thermal.hfov_deg
        # The cameras look the same way, and unless both fields of view are given, equally wide.
        ratio = (
            math.tan(math.radians(thermal / 2)) / math.tan(math.radians(rgb / 2))
            if rgb and thermal
            else 1
        )
        self._frame_widths = {"rgb": 1.0, "thermal": ratio}

    def assign(self, camera: Camera, looks: dict[Track, Look]) -> dict[int, list[Track]]:
        """Number one look's tracks and add their evidence. Gives each fire's, best first."""
        spots = self._match_spots(looks) if self._settings.profile == "mopup" else set()
        for track in looks.keys() - spots:
            self._check_number(track, looks[track])
        waiting = sorted(
            (t for t in looks if t.proven or t.fire_id), key=lambda t: t.sighting.label == "smoke"
        )
        found: dict[int, list[Track]] = {}
        while waiting:  # known fires spread first, so that a long front gets one number
            for track in waiting:
                if track.fire_id is None and (
                    track in spots or not self._join(camera, track, looks[track])
                ):
                    continue
                self._add(camera, track, looks[track], found)
            if all(track.fire_id is None for track in waiting):
                number = waiting[0].fire_id = max(self._records, default=0) + 1
                self._records[number] = FireRecord(id=number)
            else:
                waiting = [track for track in waiting if track.fire_id is None]
        return found

    def _add(self, camera: Camera, track: Track, look: Look, found: dict[int, list[Track]]) -> None:
        assert track.fire_id
        record = self._records[track.fire_id]
        record.add_sighting(camera, track.sighting)
        if record.id not in found:  # one look a frame, from its best part
            record.add_look(look)
        found.setdefault(record.id, []).append(track)

    def _match_spots(self, looks: dict[Track, Look]) -> set[Track]:
        fixes = {
            t: fix
            for t, look in looks.items()
            if (fix := placed(look)) and fix.grade == Grade.FLAME
        }
        if not fixes:
            return set()
        numbers = match_spots(
            self._records.values(), list(fixes.values()), [t.fire_id for t in fixes]
        )
        for track, number in zip(fixes, numbers, strict=True):
            own = self._records.get(track.fire_id or 0)
            if number or not own or own.place or own.merged_into:  # else it is gaining a place
                track.fire_id = number if track.proven or track.fire_id else None
        return set(fixes)

    def _check_number(self, track: Track, look: Look) -> None:
        """Follow merges, and let go of a number that the track has carried to another place."""
        while track.fire_id and (into := self._records[track.fire_id].merged_into):
            track.fire_id = into
        fix, place = placed(look), self._records[track.fire_id].place if track.fire_id else None
        if fix and place and distance_m(fix, place) > 1.25 * reach_m(fix, place, self._same_fire_m):
            track.fire_id = None

    def _join(self, camera: Camera, track: Track, look: Look) -> bool:
        records, fix = self._records.values(), placed(look)
        record = fire_at(records, fix, self._same_fire_m) if fix else None
        record = record or self._neighbour(camera, track, fix)
        if record is None and isinstance(look, Sightline):
            record = fire_along(records, look)
        elif record is None and fix:
            record = fire_towards(records, fix)
        track.fire_id = record.id if record else None
        return record is not None

    def _neighbour(self, camera: Camera, track: Track, fix: Fix | None) -> FireRecord | None:
        known = [
            (other, self._frame_widths[name] / self._frame_widths[camera], record)
            for name, tracker in self._trackers.items()
            for other in tracker.tracks
            if (record := self._records.get(other.fire_id or 0)) and not record.merged_into
            if fix is None
            or (track.seen_t - other.seen_t <= IN_VIEW_S and _may_be_one(fix, record))
        ]
        if not known:
            return None
        distances = gaps(track.box, np.array([other.box * scale for other, scale, _ in known]))
        distances -= [other.doubt * scale for other, scale, _ in known]
        near = distances.min() <= SAME_FIRE[self._settings.profile]
        return known[int(distances.argmin())][2] if near else None

    @property
    def _same_fire_m(self) -> float:
        return self._settings.fires.same_fire_m


def _may_be_one(fix: Fix, record: FireRecord) -> bool:
    """Two flames that the ground has told apart stay apart, however close they look."""
    return fix.grade < Grade.FLAME or record.place is None or record.place.grade < Grade.FLAME
