"""The aircraft's height above sea level, checked against all else that is known of the take-off.

Three things may say how high the take-off point lies: the telemetry, `terrain.home_alt_m`, and
the terrain itself. Rays are cast at the terrain, so where they disagree, it is the one to follow.
"""

import math
from dataclasses import dataclass, replace

from emberhawk.geo.earth import offset
from emberhawk.geo.poses import Location, PoseHistory
from emberhawk.geo.terrain import Relief
from emberhawk.messages import Problem
from emberhawk.settings import Settings

AT_HOME_M = 30.0  # about one cell of an autopilot's own terrain
BAROMETER_DRIFT_M = 100.0  # how far the weather can move a barometer's sea level
# The sources, as a problem names them.
TELEMETRY = "the telemetry"
SETTING = "terrain.home_alt_m"
TERRAIN = "the terrain"


@dataclass(frozen=True)
class Takeoff:
    """The take-off's height. The truth may be up to `doubt_m` from it, for the reason `why`."""

    alt_msl_m: float | None
    doubt_m: float = 0
    why: str | None = None


class HeightCheck:
    """Corrects the aircraft's height, or else widens its error, and says why in `problem`."""

    def __init__(self, settings: Settings) -> None:
        self.problem: Problem | None = None
        self._stated_m = settings.terrain.home_alt_m
        self._tolerance_m = 2 * math.hypot(settings.errors.height_m, settings.errors.terrain_m)
        self._home: tuple[float, float] | None = None
        self._terrain_at_home_m: float | None = None

    def reconciled(
        self, here: Location, t: float, poses: PoseHistory, relief: Relief | None
    ) -> Location:
        """The location, with the height above sea level that agrees with the terrain."""
        self._measure_home(here, t, poses, relief)
        below_m = relief.height_at(here.lat, here.lon) if relief else None
        takeoff = self._takeoff(here, below_m)
        self.problem = None
        if takeoff.why:
            outcome = "radii are wider" if takeoff.doubt_m else "corrected"
            self.problem = Problem.warning(
                "terrain", "heights_disagree", f"{takeoff.why}; {outcome}"
            )
        if takeoff.alt_msl_m is None:
            return here
        # With no terrain to meet, only the height over home places a fire.
        has_terrain = relief or poses.terrain_heights.nearest(t) is not None
        error_m = math.hypot(here.height_error_m, takeoff.doubt_m / 2 if has_terrain else 0)
        return replace(here, alt_msl_m=takeoff.alt_msl_m + here.over_home_m, height_error_m=error_m)

    def _measure_home(
        self, here: Location, t: float, poses: PoseHistory, relief: Relief | None
    ) -> None:
        """Keep the terrain's height at home, since the aircraft flies out of that square."""
        if poses.home != self._home:
            self._home = poses.home
            self._terrain_at_home_m = None
        if self._home is None or self._terrain_at_home_m is not None:
            return
        if relief:
            self._terrain_at_home_m = relief.height_at(*self._home)
        elif math.hypot(*offset(*self._home, (here.lat, here.lon))) < AT_HOME_M:
            self._terrain_at_home_m = poses.terrain_heights.nearest(t)

    def _takeoff(self, here: Location, below_m: float | None) -> Takeoff:
        """The height to go by, from whichever sources there are."""
        logged_m = None if here.alt_msl_m is None else here.alt_msl_m - here.over_home_m
        claims = {TELEMETRY: logged_m, SETTING: self._stated_m, TERRAIN: self._terrain_at_home_m}
        heights = {source: metres for source, metres in claims.items() if metres is not None}
        if not heights:
            return Takeoff(None)
        if list(heights) == [TELEMETRY] and here.alt_is_barometric and below_m is not None:
            return self._unchecked(heights[TELEMETRY], below_m)
        if max(heights.values()) - min(heights.values()) <= self._tolerance_m:
            return Takeoff(next(iter(heights.values())))
        listed = ", ".join(f"{metres:.0f} m by {source}" for source, metres in heights.items())
        if here.alt_is_barometric:
            heights.pop(TELEMETRY, None)  # it is often not sea level, so it raises no doubt
        chosen_m = heights.get(TERRAIN, next(iter(heights.values())))
        doubt_m = self._doubt_m(chosen_m, list(heights.values()))
        if list(heights) == [SETTING] and below_m is not None and logged_m is not None:
            # A setting left over from another site shows in that the terrain sides with the log.
            stale = abs(logged_m - below_m) < abs(chosen_m - below_m)
            doubt_m = abs(chosen_m - logged_m) if stale else 0
        return Takeoff(chosen_m, doubt_m, f"the take-off lies at {listed}")

    def _doubt_m(self, chosen_m: float, heights: list[float]) -> float:
        """None where a second source bears the chosen height out."""
        gaps = sorted(abs(each - chosen_m) for each in heights)[1:]
        return 0 if not gaps or gaps[0] <= self._tolerance_m else gaps[0]

    def _unchecked(self, logged_m: float, below_m: float) -> Takeoff:
        """The ground below may be a hill, or the barometer may be off by as much."""
        gap_m = abs(logged_m - below_m)
        if gap_m <= self._tolerance_m:
            return Takeoff(logged_m)
        why = (
            f"the take-off lies at {logged_m:.0f} m by a barometer, but the ground here at "
            f"{below_m:.0f} m; set terrain.home_alt_m to settle it"
        )
        return Takeoff(logged_m, min(gap_m, BAROMETER_DRIFT_M), why)
