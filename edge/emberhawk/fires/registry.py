"""The one place that gives fires their numbers."""

import secrets
from collections.abc import Mapping

import numpy as np

from emberhawk.fires.tracks import Track, Tracker, gaps
from emberhawk.frames import Camera
from emberhawk.messages import Fire, Stamper

SAME_FIRE = 0.12  # tracks closer than this, in frame widths, are parts of one fire
SCORE_STEP, CELSIUS_STEP = 0.05, 5.0  # smaller gains are not worth a revision


class Registry:
    """Tracks that lie together in the picture are one fire. The cameras look the same way.

    `frame_widths` gives each camera's width of view, in any one unit.
    """

    def __init__(
        self,
        trackers: Mapping[Camera, Tracker],
        frame_widths: Mapping[Camera, float],
        stamp: Stamper,
    ) -> None:
        self.incident = secrets.token_hex(4)
        self.fires: dict[int, Fire] = {}
        self._trackers, self._frame_widths, self._stamp = trackers, frame_widths, stamp

    def report(self, camera: Camera, confirmed: list[Track], t: float) -> list[Fire]:
        """Take one look's confirmed tracks. Gives the fires that are new or have changed."""
        self._number(camera, [track for track in confirmed if track.fire_id is None])
        by_fire: dict[int, list[Track]] = {}
        for track in confirmed:
            by_fire.setdefault(track.fire_id or 0, []).append(track)
        revised = (self._revise(number, camera, by_fire[number], t) for number in sorted(by_fire))
        return [fire for fire in revised if fire]

    def _number(self, camera: Camera, tracks: list[Track]) -> None:
        """Known fires spread to their neighbours first, so that a long front gets one number."""
        next_id = len(self.fires) + 1
        while tracks:
            for track in tracks:
                track.fire_id = self._neighbour(camera, track)
            if all(track.fire_id is None for track in tracks):
                tracks[0].fire_id, next_id = next_id, next_id + 1
            tracks = [track for track in tracks if track.fire_id is None]

    def _neighbour(self, camera: Camera, track: Track) -> int | None:
        known = [
            (other, self._frame_widths[name] / self._frame_widths[camera])
            for name, tracker in self._trackers.items()
            for other in tracker.tracks
            if other.fire_id is not None
        ]
        if not known:
            return None
        distances = gaps(track.box, np.array([other.box * scale for other, scale in known]))
        distances -= [other.doubt * scale for other, scale in known]
        return known[int(distances.argmin())][0].fire_id if distances.min() <= SAME_FIRE else None

    def _revise(self, number: int, camera: Camera, tracks: list[Track], t: float) -> Fire | None:
        old = self.fires.get(number)
        sightings = [track.sighting for track in tracks]
        evidence = [old, *sightings] if old else sightings
        hottest = max(evidence, key=lambda e: (e.peak_celsius or -np.inf, e.peak_is_lower_bound))
        facts = {
            "sensors": sorted({camera, *(old.sensors if old else ())}),
            "labels": sorted({*(s.label for s in sightings), *(old.labels if old else ())}),
            "peak_is_lower_bound": hottest.peak_is_lower_bound,
        }
        score, peak = max(e.score for e in evidence), hottest.peak_celsius
        if (
            old
            and old.model_dump(include=set(facts)) == facts
            and score < old.score + SCORE_STEP
            and (peak or 0) < (old.peak_celsius or 0) + CELSIUS_STEP
        ):
            return None
        key = {"incident": self.incident, "id": number, "revision": old.revision + 1 if old else 1}
        self.fires[number] = Fire.model_validate(
            {**self._stamp(t), **key, **facts, "score": score, "peak_celsius": peak}
        )
        return self.fires[number]
