"""The subtitles that DJI aircraft record beside a video."""

import logging
import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.geo.earth import offset, rotation
from emberhawk.geo.lens import Zoom
from emberhawk.geo.poses import Aim, Location

NUMBER = r"([-+]?\d{1,6}(?:\.\d{1,15})?)"
CUE = re.compile(r"(?<!\d)(\d{1,3}):(\d\d):(\d\d)[,.](\d{3}) *-->.*")
PAIR = rf" *\( *{NUMBER} *, *{NUMBER} *"
GPS = re.compile(rf"(?:GPS|RTK){PAIR}, *{NUMBER} *(M?) *\)")
HOME = re.compile(rf"HOME{PAIR}[,)]")
GIMBAL = re.compile(rf"G\.PRY *\( *{NUMBER}[^,]?, *{NUMBER}[^,]?, *{NUMBER}[^,]?\)")
METRES_PER_DEGREE = 111_000
VELOCITY_OVER_S = 0.5
# Half a video's width in millimetres of 35 mm film. It depends on how the sensor is cropped.
HALF_FILM_WIDTHS_MM = (19.0, 16.0)
SHORTEST_FOCAL_MM = 10  # of an equivalent focal length; a shorter one is the lens's true length
WHOLE_ZOOM = 10_000  # older aircraft write the digital zoom as a whole number of these parts

Place = tuple[float, float]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subtitle:
    """What one cue says of the aircraft, `t` seconds into the video."""

    t: float
    location: Location
    aim: Aim | None
    home: Place | None
    zoom: Zoom | None


def read_subtitle_file(path: Path) -> list[Subtitle]:
    text = path.read_text("utf-8-sig", "replace")
    subtitles = read_subtitles(text)
    if not subtitles:
        raise InputError(f"{path}: {_why_none(text)}")
    gps = GPS.search(text)
    if gps and _order_is_assumed(gps):
        log.warning("%s: its GPS(...) is taken as latitude, then longitude; check the map", path)
    return subtitles


def read_subtitles(text: str) -> list[Subtitle]:
    """Those that hold a position, in time order. Their dates are local time, and are left alone."""
    subtitles = filter(None, (_subtitle(t, cue) for t, cue in _cues(text)))
    return _with_velocities(sorted(subtitles, key=lambda subtitle: subtitle.t))


def _cues(text: str) -> list[tuple[float, str]]:
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    cues = []
    for cue, following in pairwise([*CUE.finditer(text), None]):
        assert cue
        hours, minutes, seconds, milliseconds = map(int, cue.groups())
        t = 3600 * hours + 60 * minutes + seconds + milliseconds / 1000
        cues.append((t, text[cue.end() : following.start() if following else None]))
    return cues


def _why_none(text: str) -> str:
    cues = [cue for _, cue in _cues(text)]
    if not cues:
        return "holds no subtitles in UTF-8 text"
    if any(map(_place, cues)):
        return "its positions have no height (rel_alt, altitude, BAROMETER or H) to place fires by"
    return "holds no DJI position; the aircraft had no GPS fix, or its video captions were off"


def _value(text: str, *names: str) -> str | None:
    """The first of the names that is there with a whole number, and not one that was cut short."""
    for name in names:
        match = re.search(rf"(?<![\w.]){name} *[:= (] *{NUMBER}(?=[\]\smM,)])", text)
        if match:
            return match[1]
    return None


def _order_is_assumed(gps: re.Match[str]) -> bool:
    return "." in gps[3] and not gps[4] and max(abs(float(gps[1])), abs(float(gps[2]))) <= 90


def _latitude_is_first(gps: re.Match[str]) -> bool:
    """Aircraft that end the triple with a height start it with the latitude.

    Those that end it with a count of satellites start it with the longitude.
    """
    if max(abs(float(gps[1])), abs(float(gps[2]))) > 90:
        return abs(float(gps[2])) > 90
    return bool(gps[4]) or "." in gps[3]


def _on_earth(lat: float, lon: float) -> bool:
    return 0 < abs(lat) < 90 and abs(lon) <= 180


def _place(text: str) -> tuple[str, str] | None:
    """As written, since the number of decimals tells how exact it is."""
    lat = _value(text, "latitude")
    lon = _value(text, "longitude", "longtitude")
    gps = GPS.search(text)
    if gps:
        lat, lon = gps.group(1, 2) if _latitude_is_first(gps) else gps.group(2, 1)
    return (lat, lon) if lat and lon and _on_earth(float(lat), float(lon)) else None


def _subtitle(t: float, text: str) -> Subtitle | None:
    place = _place(text)
    height = _value(text, "rel_alt", "BAROMETER", "H", "Hb", "altitude")
    if not (place and height):
        return None
    lat, lon = place
    alt = _value(text, "abs_alt")
    location = Location(
        lat=float(lat),
        lon=float(lon),
        over_home_m=float(height),
        alt_msl_m=float(alt) if alt else None,
        error_m=METRES_PER_DEGREE / 10 ** len(lat.partition(".")[2]) / math.sqrt(12),
        alt_is_barometric=True,
    )
    return Subtitle(t, location, _aim(text), _home(text, location), _zoom(text))


def _home(text: str, here: Location) -> Place | None:
    """In whichever order puts it near the aircraft."""
    home = HOME.search(text)
    if not home:
        return None
    first = float(home[1])
    second = float(home[2])
    orders = [(first, second), (second, first)]
    nearer = min(orders, key=lambda place: math.dist(place, (here.lat, here.lon)))
    return nearer if _on_earth(*nearer) else None


def _aim(text: str) -> Aim | None:
    yaw, pitch, roll = (_value(text, f"gb_{axis}") for axis in ("yaw", "pitch", "roll"))
    gimbal = GIMBAL.search(text)
    if gimbal:
        pitch, roll, yaw = gimbal.groups()
    if not (yaw and pitch and roll):
        return None
    return Aim(rotation(float(yaw), float(pitch), float(roll)), "earth")


def _zoom(text: str) -> Zoom | None:
    focal = _value(text, "focal_len")
    digital = _value(text, "dzoom_ratio", "DZOOM")
    ratio = float(digital or 1)
    ratio = max(ratio / WHOLE_ZOOM if ratio >= WHOLE_ZOOM else ratio, 1)
    in_tenths = focal is not None and "." not in focal
    focal_mm = float(focal or 0) / (10 if in_tenths else 1)
    if focal_mm < SHORTEST_FOCAL_MM:
        return Zoom(ratio) if digital else None
    # Tenths leave the digital zoom out. Whether millimetres include it depends on the aircraft.
    focals_mm = (focal_mm * ratio if in_tenths else focal_mm, focal_mm * ratio)
    widest, narrowest = (
        2 * math.degrees(math.atan(half_width / length))
        for half_width, length in zip(HALF_FILM_WIDTHS_MM, focals_mm, strict=True)
    )
    return Zoom(ratio, (widest, narrowest))


def _with_velocities(subtitles: list[Subtitle]) -> list[Subtitle]:
    """From the way just flown: positions change too seldom for one frame's step to tell."""
    result = []
    earlier = 0
    for subtitle in subtitles:
        while subtitles[min(earlier + 1, len(subtitles) - 1)].t < subtitle.t - VELOCITY_OVER_S:
            earlier += 1
        start = subtitles[earlier]
        here = subtitle.location
        flown = offset(start.location.lat, start.location.lon, (here.lat, here.lon))
        velocity = tuple(flown / max(subtitle.t - start.t, 1e-3))
        result.append(replace(subtitle, location=replace(here, velocity=velocity)))
    return result
