"""Each track's place on the ground, with the height that its own rays give it."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from emberhawk.fires.grouping import at_edge
from emberhawk.fires.incident import Incident
from emberhawk.fires.numbering import placed
from emberhawk.fires.tracks import Track
from emberhawk.geo.looks import Fix, Look, Sightline
from emberhawk.geo.parallax import HeightSolver, RayFan, SolvedHeight
from emberhawk.geo.plane import Plane
from emberhawk.geo.view import View

POSE_WAIT_S = 6.0  # after a restart, the autopilot has to be found and asked for its streams


class TrackPlacer:
    """Puts tracks on the ground. It keeps each flame's fan of rays, and the heights solved."""

    def __init__(self, incident: Incident) -> None:
        self._heights = HeightSolver()
        self._fans: WeakKeyDictionary[Track, RayFan] = WeakKeyDictionary()
        self._first_t = math.inf
        fixes = [record.estimate.mean for record in incident.fires if record.estimate]
        self._pose_wait_s = POSE_WAIT_S if any(map(placed, fixes)) else 0
        for fix in fixes:
            if fix.alt_msl_m is not None and fix.height_error_m is not None:
                height = SolvedHeight(fix.alt_msl_m, fix.height_error_m)
                self._heights.remember(fix.lat, fix.lon, height)

    def grounded(self, view: View | None) -> View | None:
        """The view, over ground at the heights that are solved."""
        return self._heights.grounded(view) if view else None

    def place(self, t: float, tracks: Sequence[Track], view: View | None) -> dict[Track, Look]:
        """Each track's place or direction; None without a view."""
        if view is None or not tracks:
            return dict.fromkeys(tracks)
        return dict(zip(tracks, self._cast(t, tracks, view), strict=True))

    def ready(self, t: float, looks: dict[Track, Look]) -> dict[Track, Look]:
        """Those to number now. After a restart a track waits for a pose: it may be known."""
        self._first_t = min(self._first_t, t)
        if t >= self._first_t + self._pose_wait_s:
            return looks
        return {k: look for k, look in looks.items() if placed(look) or isinstance(look, Sightline)}

    def _cast(self, t: float, tracks: Sequence[Track], view: View) -> list[Fix | Sightline]:
        sightings = [track.sighting for track in tracks]
        if not view.heading_known:
            return view.locate_all(sightings)
        fans = [self._fan(track, view) for track in tracks]
        heights = self._heights.heights(view, t, view.targets(sightings), fans)
        looks = view.locate_all(sightings, heights)
        for track, fan, look in zip(tracks, fans, looks, strict=True):
            solved = isinstance(look, Fix) and look.height_error_m is not None
            if solved and track.proven and fan and fan.height:
                self._heights.remember(look.lat, look.lon, fan.height)
        return looks

    def _fan(self, track: Track, view: View) -> RayFan | None:
        """A flame's fan. Smoke drifts, and a cut-off box moves with the frame, so they get none."""
        if track.sighting.label == "smoke" or at_edge(track, view.size):
            return None
        if track not in self._fans:
            self._fans[track] = RayFan(Plane(view.here.lat, view.here.lon))
        return self._fans[track]
