"""The fires of one incident: the one place that numbers, merges and retracts them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

import cv2
import numpy as np

from emberhawk.fires.atlas import Atlas
from emberhawk.fires.matching import fire_towards
from emberhawk.fires.numbering import Numbering, flame, placed
from emberhawk.fires.pictures import evidence
from emberhawk.fires.record import SCORE_STEP, FireRecord, distance_m
from emberhawk.fires.tracks import Track, Tracker
from emberhawk.frames import Array, Camera, Frame
from emberhawk.geo.earth import offset
from emberhawk.geo.looks import Grade, Look, Sightline
from emberhawk.geo.view import View
from emberhawk.messages import Fire, Picture, Stamper
from emberhawk.settings import Settings

MISSES, MISSING_FOR_S = 4, 3.0  # what makes a fire unseen
FAIR_RANGE = 1.3  # a look counts against a fire from up to this many times its best range
SAME_SPOT_M = 2.5
NEIGHBOURS_M = 30.0  # fires further apart than this, beyond the merging distance, never meet
POSE_WAIT_S = 6.0  # after a restart, the autopilot has to be found and asked for its streams


class Registry:
    def __init__(
        self,
        settings: Settings,
        trackers: Mapping[Camera, Tracker],
        stamp: Stamper,
        incident: str,
        known: Iterable[FireRecord] = (),
    ) -> None:
        self.incident = incident
        self.records = Atlas(known)
        self._settings, self._trackers, self._stamp = settings, trackers, stamp
        self._mopup = settings.profile == "mopup"
        self._same_fire_m = 0 if self._mopup else settings.fires.same_fire_m
        self._misses: dict[int, list[float]] = defaultdict(list)
        self._seen_t: dict[int, float] = {}
        self._resumed = any(record.place for record in self.records.values())
        self._first_t = math.inf

    @property
    def count(self) -> int:
        return sum(record.state in ("active", "unseen") for record in self.records.values())

    def report(self, frame: Frame, tracks: list[Track], view: View | None) -> list[Fire | Picture]:
        """Take the tracks that one look saw. Gives the fires that changed, then new pictures."""
        looks = self._looks(frame.t, tracks, view)
        found = Numbering(
            self._settings, self._trackers, self.records, frame.camera, looks
        ).assign()
        changed, found = set(found), {number: parts for number, parts in found.items() if parts}
        for number in found:
            self.records[number].seen_at(self._stamp.time(frame.t))
            self._seen_t[number] = frame.t
            self._misses.pop(number, None)
        self._note_apart({number: looks[best] for number, (best, *_) in found.items()})
        for number in found:
            changed |= self._merge(self.records[number])
        if view and (footprint := view.footprint) is not None:
            changed |= self._note_misses(frame, view, footprint, looks.values())
        records = [self.records[number] for number in sorted(changed)]
        fires = [r.announce(self.incident, self._stamp(frame.t)) for r in records if r.has_news()]
        pictures = (self._picture(self.records[n], frame, found[n][0]) for n in found)
        return [*fires, *filter(None, pictures)]

    def _looks(self, t: float, tracks: list[Track], view: View | None) -> dict[Track, Look]:
        """Just after a restart, a track waits for a pose: it may well be a fire that is known."""
        self._first_t = min(self._first_t, t)
        looks = {track: view.locate(track.sighting) if view else None for track in tracks}
        if self._resumed and t < self._first_t + POSE_WAIT_S:
            return {
                k: look for k, look in looks.items() if placed(look) or isinstance(look, Sightline)
            }
        return looks

    def _note_apart(self, looks: dict[int, Look]) -> None:
        fixes = {number: fix for number, look in looks.items() if (fix := flame(look))}
        if len(fixes) < 2:
            return
        first = next(iter(fixes.values()))
        points = offset(
            first.lat, first.lon, [(fix.lat, fix.lon) for fix in fixes.values()]
        ).tolist()
        for (a, here), (b, there) in combinations(zip(fixes, points, strict=True), 2):
            if 0 < math.dist(here, there) - self._same_fire_m < NEIGHBOURS_M:
                self.records[a].apart.add(b)
                self.records[b].apart.add(a)

    def _merge(self, record: FireRecord) -> set[int]:
        """The older number lives on."""
        if (other := self._twin(record)) is None:
            return set()
        older, newer = sorted((record, other), key=lambda each: each.id)
        older.swallow(newer)
        self.records.file(older, newer)
        return {older.id, newer.id}

    def _twin(self, record: FireRecord) -> FireRecord | None:
        if (place := record.place) is None or record.hits % 3:  # places move slowly
            return None
        within = place.radius_m + place.size_m + self._same_fire_m
        for other, there in self.records.nearby(place.lat, place.lon, within):
            smoke = sum(each.radius_m for each in (place, there) if each.grade < Grade.FLAME)
            limit = SAME_SPOT_M if self._mopup else self._same_fire_m + place.size_m + there.size_m
            apart = other.id in record.apart or record.id in other.apart
            if other is not record and not apart and distance_m(place, there) <= limit + smoke:
                return other
        return None if self._mopup else fire_towards(self.records.bearings_only(), place)

    def _note_misses(
        self, frame: Frame, view: View, footprint: Array, looks: Iterable[Look]
    ) -> set[int]:
        """A miss needs a camera that has seen the fire, a fair range, and nothing else near it."""
        here, outline, changed = view.here, footprint.astype(np.float32), set()
        fixes = [(fix.lat, fix.lon) for look in looks if (fix := placed(look))]
        sighted = offset(here.lat, here.lon, np.reshape(fixes, (-1, 2)))
        for record, place in self.records.nearby(here.lat, here.lon, np.hypot(*footprint.T).max()):
            if not self._should_show(record, frame):
                continue
            point = offset(here.lat, here.lon, (place.lat, place.lon))
            inside = cv2.pointPolygonTest(outline, point.tolist(), True) > place.radius_m
            fair = math.hypot(*point, view.ground.clearance_m) <= FAIR_RANGE * (
                record.nearest_m or 0
            )
            if inside and fair and not (np.hypot(*(sighted - point).T) <= place.radius_m).any():
                misses = self._misses[record.id]
                misses.append(frame.t)
                if len(misses) >= MISSES and frame.t - misses[0] >= MISSING_FOR_S:
                    record.not_found()
                    changed.add(record.id)
        return changed

    def _should_show(self, record: FireRecord, frame: Frame) -> bool:
        visible = frame.camera in record.sensors and (self._mopup or record.labels != {"hotspot"})
        return visible and record.state == "active" and self._seen_t.get(record.id) != frame.t

    def _picture(self, record: FireRecord, frame: Frame, track: Track) -> Picture | None:
        best = record.picture_scores.get(frame.camera, -math.inf)
        if record.merged_into or track.sighting.score < best + SCORE_STEP:
            return None
        record.picture_scores[frame.camera] = track.sighting.score
        jpeg, objects = evidence(frame.pixels, track.sighting)
        key = {"incident": self.incident, "id": record.id, "camera": frame.camera}
        return Picture.model_validate(
            {**self._stamp(frame.t), **key, "objects": objects, "jpeg": jpeg}
        )
