"""The subtitles that DJI aircraft record beside a video."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise

from emberhawk.geo.earth import offset, rotation
from emberhawk.geo.poses import Aim, Location

NUMBER = r"([-+]?\d{1,6}(?:\.\d{1,15})?)"
CUE = re.compile(r"(?<!\d)(\d{1,3}):(\d\d):(\d\d)[,.](\d{3}) *-->.*")
PAIR = rf" *\( *{NUMBER} *, *{NUMBER} *"
GPS, HOME = re.compile(rf"GPS{PAIR}, *{NUMBER} *(M?) *\)"), re.compile(rf"HOME{PAIR}[,)]")
GIMBAL = re.compile(rf"G\.PRY *\( *{NUMBER}[^,]?, *{NUMBER}[^,]?, *{NUMBER}[^,]?\)")
METRES_PER_DEGREE = 111_000
VELOCITY_OVER_S = 0.5


@dataclass(frozen=True)
class Subtitle:
    t: float
    location: Location
    aim: Aim | None
    home: tuple[float, float] | None


def read_subtitles(text: str) -> list[Subtitle]:
    """Those that hold a position, in time order. Their dates are local time, and are left alone."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    cues, subtitles = list(CUE.finditer(text)), []
    for cue, following in pairwise([*cues, None]):
        assert cue
        hours, minutes, seconds, milliseconds = map(int, cue.groups())
        t = 3600 * hours + 60 * minutes + seconds + milliseconds / 1000
        if subtitle := _subtitle(t, text[cue.end() : following.start() if following else None]):
            subtitles.append(subtitle)
    return _with_velocities(sorted(subtitles, key=lambda subtitle: subtitle.t))


def _value(text: str, *names: str) -> str | None:
    """The first of the names that is there with a whole number, and not one that was cut short."""
    matches = (
        re.search(rf"(?<![\w.]){name} *[:= ] *{NUMBER}(?=[\]\smM,])", text) for name in names
    )
    return next((match[1] for match in matches if match), None)


def _subtitle(t: float, text: str) -> Subtitle | None:
    lat, lon = _value(text, "latitude"), _value(text, "longitude", "longtitude")
    home, lat_first = HOME.search(text), False
    if gps := GPS.search(text):
        lat_first = gps[4] == "M"  # Matrice 300; the others write longitude first
        lat, lon = gps.group(1, 2) if lat_first else gps.group(2, 1)
    height, alt = (
        _value(text, "rel_alt", "BAROMETER", "H", "Hb", "altitude"),
        _value(text, "abs_alt"),
    )
    if not (lat and lon and height) or not 0 < abs(float(lat)) < 90 or abs(float(lon)) > 180:
        return None
    rounding = METRES_PER_DEGREE / 10 ** len(lat.partition(".")[2]) / math.sqrt(12)
    location = Location(
        float(lat), float(lon), float(height), float(alt) if alt else None, error_m=rounding
    )
    home_lon, home_lat = map(float, home.groups()[:: -1 if lat_first else 1]) if home else (0, 0)
    return Subtitle(
        t, location, _aim(text), (home_lat, home_lon) if 0 < abs(home_lat) < 90 else None
    )


def _aim(text: str) -> Aim | None:
    yaw, pitch, roll = (_value(text, f"gb_{axis}") for axis in ("yaw", "pitch", "roll"))
    if gimbal := GIMBAL.search(text):
        pitch, roll, yaw = gimbal.groups()
    return (
        Aim(rotation(float(yaw), float(pitch), float(roll)), "earth")
        if yaw and pitch and roll
        else None
    )


def _with_velocities(subtitles: list[Subtitle]) -> list[Subtitle]:
    """From the way just flown: positions change too seldom for one frame's step to tell."""
    result, earlier = [], 0
    for subtitle in subtitles:
        while subtitles[min(earlier + 1, len(subtitles) - 1)].t < subtitle.t - VELOCITY_OVER_S:
            earlier += 1
        start, here = subtitles[earlier], subtitle.location
        flown = offset(start.location.lat, start.location.lon, (here.lat, here.lon))
        velocity = tuple(flown / max(subtitle.t - start.t, 1e-3))
        result.append(replace(subtitle, location=replace(here, velocity=velocity)))
    return result
