"""Where the sun is, to a few hundredths of a degree."""

import math

import numpy as np

from emberhawk.frames import Array

NOON_OF_2000 = 946_728_000  # in Unix time
EARTH_TILT = math.radians(23.436)


def sun_direction(lat: float, lon: float, utc: float) -> Array:
    """A unit vector: east, north and up. `utc` is Unix time."""
    days = (utc - NOON_OF_2000) / 86_400
    x, y, z = _among_the_stars(days)
    sidereal = math.radians(280.46062 + 360.98564737 * days + lon)
    east = y * math.cos(sidereal) - x * math.sin(sidereal)
    outward = x * math.cos(sidereal) + y * math.sin(sidereal)  # from the Earth's axis
    latitude = math.radians(lat)
    north = z * math.cos(latitude) - outward * math.sin(latitude)
    up = z * math.sin(latitude) + outward * math.cos(latitude)
    return np.array([east, north, up])


def _among_the_stars(days: float) -> tuple[float, float, float]:
    """The sun in equatorial axes, by the usual short series in degrees."""
    anomaly = math.radians(357.528 + 0.9856003 * days)
    ahead = 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly)
    longitude = math.radians(280.460 + 0.9856474 * days + ahead)
    across = math.sin(longitude)
    return math.cos(longitude), across * math.cos(EARTH_TILT), across * math.sin(EARTH_TILT)
