"""What a photograph says of its own place, direction, lens and time, in EXIF and XMP."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

Angles = tuple[float, float, float]  # yaw from north, pitch and roll, in degrees

# A property as an attribute or as an element. Makers use the same names under their own prefixes.
XMP_PROPERTY = re.compile(r"[\s<][\w-]{1,40}:(\w{1,40})(?:=[\"']|>)([^\"'<]{1,80})")
XMP_BAND = re.compile(r"BandName\W{1,40}(?:rdf:\w+\W+){0,2}(\w+)")
TIFF_XMP = 700
FILM_DIAGONAL_MM = math.hypot(36, 24)
MM_PER_UNIT = {2: 25.4, 3: 10, 4: 1, 5: 0.001}
MAX_HEIGHT_M = 20_000


@dataclass(frozen=True)
class Tags:
    """A photograph's metadata.

    Each is None where the file does not say. `clock` is the camera's own, in no known zone.
    """

    make: str = ""
    model: str = ""
    description: str = ""
    infrared: bool = False
    in_colour: bool = False
    band: str | None = None
    place: tuple[float, float] | None = None
    alt_m: float | None = None
    over_home_m: float | None = None
    gimbal: Angles | None = None
    aircraft: Angles | None = None
    laser_range_m: float | None = None
    laser_drop_m: float | None = None
    focal_mm: float | None = None
    focal_share: float | None = None  # the focal length over the picture's diagonal
    digital_zoom: float = 1
    clock: datetime | None = None
    utc: datetime | None = None

    def without_lens(self) -> "Tags":
        """What also holds for another camera on the same gimbal."""
        return replace(self, focal_mm=None, focal_share=None, digital_zoom=1)


def read_tags(header: Image.Image) -> Tags:
    try:
        top = header.getexif()
        exif = dict(top) | top.get_ifd(IFD.Exif)
        gps = top.get_ifd(IFD.GPSInfo)
    except Exception:  # Pillow's errors for damaged tags share no narrower base
        exif = {}
        gps = {}
    packet = header.info.get("xmp") or exif.get(TIFF_XMP) or b""
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    xmp = dict(XMP_PROPERTY.findall(text))
    band = next(iter(XMP_BAND.findall(text)), None)
    alt_m = _altitude(xmp, gps)
    laser_alt_m = _height(xmp.get("LRFTargetAbsAlt"))
    laser_works = xmp.get("LRFStatus") == "Normal"
    clock = _clock(exif)
    return Tags(
        make=_text(exif.get(Base.Make)),
        model=_text(exif.get(Base.Model)),
        description=_text(exif.get(Base.ImageDescription)),
        infrared=xmp.get("ImageSource") == "InfraredCamera" or band == "LWIR",
        in_colour=len(header.getbands()) >= 3,
        band=band,
        place=_place(xmp, gps),
        alt_m=alt_m,
        over_home_m=_height(xmp.get("RelativeAltitude")),
        gimbal=_angles(xmp, "Gimbal") or _angles(xmp, "Camera"),
        aircraft=_angles(xmp, "Flight"),
        laser_range_m=_positive(xmp.get("LRFTargetDistance")) if laser_works else None,
        laser_drop_m=_positive(alt_m - laser_alt_m)
        if laser_works and alt_m and laser_alt_m
        else None,
        focal_mm=_positive(exif.get(Base.FocalLength)),
        focal_share=_focal_share(exif, header.size),
        digital_zoom=max(_positive(exif.get(Base.DigitalZoomRatio)) or 1, 1),
        clock=clock,
        utc=_utc(xmp, gps, exif, clock),
    )


def _text(value: Any) -> str:
    return value.strip("\0 ") if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, ArithmeticError):
        number = float(value)
        if math.isfinite(number):
            return number
    return None


def _positive(value: Any) -> float | None:
    number = _number(value)
    return number if number and number > 0 else None


def _height(value: Any) -> float | None:
    number = _number(value)
    return number if number is not None and abs(number) < MAX_HEIGHT_M else None


def _sexagesimal(parts: Any) -> float | None:
    """Degrees or hours, minutes and seconds."""
    with suppress(TypeError, ValueError, ArithmeticError):
        return _number(sum(float(part) / 60**index for index, part in enumerate(parts)))
    return None


def _place(xmp: dict[str, str], gps: dict[int, Any]) -> tuple[float, float] | None:
    """Cameras without a fix write zeros, or mark the fix void."""
    lat = _sexagesimal(gps.get(GPS.GPSLatitude))
    lon = _sexagesimal(gps.get(GPS.GPSLongitude))
    if lat is None or lon is None:
        lat = _number(xmp.get("GpsLatitude"))
        lon = _number(xmp.get("GpsLongitude") or xmp.get("GpsLongtitude"))
    else:
        lat = -abs(lat) if _text(gps.get(GPS.GPSLatitudeRef)) == "S" else lat
        lon = -abs(lon) if _text(gps.get(GPS.GPSLongitudeRef)) == "W" else lon
    void = _text(gps.get(GPS.GPSStatus)) == "V" or xmp.get("GpsStatus") == "Invalid"
    if void or lat is None or lon is None or lat == lon == 0 or abs(lat) >= 90 or abs(lon) > 180:
        return None
    return lat, lon


def _altitude(xmp: dict[str, str], gps: dict[int, Any]) -> float | None:
    if "AbsoluteAltitude" in xmp:
        return _height(xmp["AbsoluteAltitude"])
    metres = _height(gps.get(GPS.GPSAltitude))
    below_sea = gps.get(GPS.GPSAltitudeRef) in (1, b"\1")
    return -metres if metres and below_sea else metres


def _angles(xmp: dict[str, str], part: str) -> Angles | None:
    """Three exact zeros are what a camera writes when nobody has told it its angles."""
    yaw, pitch, roll = (
        _number(xmp.get(f"{part}{axis}Degree")) for axis in ("Yaw", "Pitch", "Roll")
    )
    if yaw is None or pitch is None or roll is None or yaw == pitch == roll == 0:
        return None
    return yaw, pitch, roll


def _focal_share(exif: dict[int, Any], size: tuple[int, int]) -> float | None:
    film_mm = _positive(exif.get(Base.FocalLengthIn35mmFilm))
    if film_mm:
        return film_mm / FILM_DIAGONAL_MM
    focal_mm = _positive(exif.get(Base.FocalLength))
    per_unit = _positive(exif.get(Base.FocalPlaneXResolution))
    unit_mm = MM_PER_UNIT.get(exif.get(Base.FocalPlaneResolutionUnit, 2))
    if not (focal_mm and per_unit and unit_mm):
        return None
    shrunk = (_positive(exif.get(Base.ExifImageWidth)) or size[0]) / size[0]
    return focal_mm * per_unit / unit_mm / (math.hypot(*size) * shrunk)


def _clock(exif: dict[int, Any]) -> datetime | None:
    with suppress(ValueError):
        whole = datetime.strptime(_text(exif.get(Base.DateTimeOriginal)), "%Y:%m:%d %H:%M:%S")
        fraction = _number("0." + _text(exif.get(Base.SubsecTimeOriginal)))
        return whole + timedelta(seconds=(fraction or 0) % 1)
    return None


def _utc(
    xmp: dict[str, str], gps: dict[int, Any], exif: dict[int, Any], clock: datetime | None
) -> datetime | None:
    with suppress(ValueError):
        exposure = xmp.get("UTCAtExposure", "")
        return datetime.strptime(exposure, "%Y-%m-%dT%H:%M:%S.%f").replace(tzinfo=timezone.utc)
    with suppress(ValueError, OverflowError):
        day = datetime.strptime(_text(gps.get(GPS.GPSDateStamp)), "%Y:%m:%d")
        hours = _sexagesimal(gps.get(GPS.GPSTimeStamp))
        if hours is not None:
            return day.replace(tzinfo=timezone.utc) + timedelta(hours=hours)
    with suppress(ValueError):
        zone = datetime.strptime(_text(exif.get(Base.OffsetTimeOriginal)), "%z").tzinfo
        return clock.replace(tzinfo=zone) if clock else None
    return None
