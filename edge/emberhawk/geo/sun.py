"""Where the sun is, to a few hundredths of a degree."""

import math

import numpy as np

from emberhawk.frames import Array

NOON_OF_2000 = 946_728_000  # in Unix time


def sun_direction(lat: float, lon: float, utc: float) -> Array:
    """A unit vector: east, north and up. `utc` is Unix time."""
    days = (utc - NOON_OF_2000) / 86_400
    anomaly = math.radians(357.528 + 0.9856003 * days)
    ahead = 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly)
    along, tilt = math.radians(280.460 + 0.9856474 * days + ahead), math.radians(23.436)
    x, y, z = math.cos(along), math.sin(along) * math.cos(tilt), math.sin(along) * math.sin(tilt)
    turn, phi = math.radians(280.46062 + 360.98564737 * days + lon), math.radians(lat)
    east, out = y * math.cos(turn) - x * math.sin(turn), x * math.cos(turn) + y * math.sin(turn)
    north, up = z * math.cos(phi) - out * math.sin(phi), z * math.sin(phi) + out * math.cos(phi)
    return np.array([east, north, up])
