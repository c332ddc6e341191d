"""A simulated fire that grows, with a hot edge and a cooling inside where stumps burn on."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from emberhawk.frames import Array

EDGE_CELSIUS = 520.0
EDGE_DEPTH_M = 3.5
EMBER_CELSIUS = 110.0
COOLING_DEPTH_M = 18.0
HEEL_SHARE = 0.5  # of the head's heat
STUMP_CELSIUS = 260.0
STUMP_RADIUS_M = 1.2


@dataclass(frozen=True)
class Wildfire:
    """An ellipse with ragged sides, lit at one focus. Its head runs `towards_deg` from north.

    At t = 0 the head is `head_m` from where it was lit. `stumps` are east and north of there.
    """

    east: float = 0
    north: float = 0
    head_m: float = 200.0
    head_m_s: float = 0.1
    towards_deg: float = 60.0
    eccentricity: float = 0.55
    ash_celsius: float = 30.0  # what the oldest burnt ground keeps over the unburnt
    stumps: tuple[tuple[float, float], ...] = ()

    def reach_m(self, azimuth: Array, t: float) -> Array:
        """From where it was lit to its edge, in directions given in radians."""
        off_wind = azimuth - math.radians(self.towards_deg)
        ellipse = (1 - self.eccentricity) / (1 - self.eccentricity * np.cos(off_wind))
        ragged = 0.93 + 0.045 * np.cos(5 * off_wind) + 0.025 * np.cos(11 * off_wind)
        reach: Array = (self.head_m + self.head_m_s * t) * ellipse * ragged
        return reach

    def outline(self, t: float) -> shapely.Polygon:
        azimuths = np.linspace(0, math.tau, 360, endpoint=False)
        points = np.column_stack([np.sin(azimuths), np.cos(azimuths)])
        return shapely.Polygon(
            points * self.reach_m(azimuths, t)[:, None] + (self.east, self.north)
        )

    def outside(self, azimuth_deg: float, clear_m: float, t: float) -> tuple[float, float]:
        """The point in this direction that lies so far from the edge."""
        ring = self.outline(t).buffer(clear_m).exterior
        azimuth = math.radians(azimuth_deg)
        direction = np.array([math.sin(azimuth), math.cos(azimuth)])
        origin = np.array([self.east, self.north])
        ray = shapely.LineString([origin, origin + direction * ring.length])
        east, north = shapely.get_coordinates(ring & ray)[0].tolist()
        return east, north

    def rise_celsius(self, points: Array, t: float) -> Array:
        """How much hotter it makes each point, given as east and north."""
        east = points[..., 0] - self.east
        north = points[..., 1] - self.north
        rise = np.zeros(east.shape, np.float32)
        distance = np.hypot(east, north)
        azimuth = np.arctan2(east, north)
        depth = self.reach_m(azimuth, t) - distance
        inside = depth > 0
        inward = depth[inside]
        downwind = (1 + np.cos(azimuth[inside] - math.radians(self.towards_deg))) / 2
        flames = EDGE_CELSIUS * (HEEL_SHARE + (1 - HEEL_SHARE) * downwind)
        edge = flames * np.exp(-((inward.clip(0, 4 * EDGE_DEPTH_M) / EDGE_DEPTH_M) ** 2))
        rise[inside] = edge + self.ash_celsius + EMBER_CELSIUS * np.exp(-inward / COOLING_DEPTH_M)
        for stump_east, stump_north in self.stumps:
            near = (east - stump_east) ** 2 + (north - stump_north) ** 2 < STUMP_RADIUS_M**2
            rise[near & inside] += STUMP_CELSIUS
        return rise
