"""Fires as compact records in MAVLink TUNNEL messages. docs/mavlink.md gives the layout."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from emberhawk.messages import Bearing, Fire, Position, Stamp

PAYLOAD_TYPE = 58_545  # above 32767, the range left for local use
VERSION = 1
HEADER = struct.Struct("<BIHB")
RECORD = struct.Struct("<HHHBiihHhH")
PER_PACKET = 5
MAX_ID = 65_535
STATES = ("active", "merged", "retracted", "unseen")
SENSORS, LABELS = ("rgb", "thermal"), ("fire", "smoke", "hotspot")
FLAGS = (*SENSORS, *LABELS, "position", "bearing", "lower bound", "coarse")
SUBJECTS = ("rgb", "thermal", "models", "location", "terrain", "calibration", "journal", "other")
ABSENT = -32_768


@dataclass(frozen=True)
class Report:
    incident: str
    total: int
    troubled: list[str]
    records: list[tuple[int, ...]]


def pack(incident: str, total: int, troubled: Collection[str], fires: Sequence[Fire]) -> bytes:
    subjects = {subject if subject in SUBJECTS else "other" for subject in troubled}
    header = HEADER.pack(VERSION, int(incident, 16), total, _bits(SUBJECTS, subjects))
    return header + b"".join(map(_record, fires))


def unpack(payload: bytes) -> Report | None:
    if len(payload) % RECORD.size != HEADER.size or payload[0] != VERSION:
        return None
    _, incident, total, trouble = HEADER.unpack_from(payload)
    rows = RECORD.iter_unpack(payload[HEADER.size :])
    records = [row for row in rows if abs(row[4]) <= 90e7 and abs(row[5]) <= 180e7]  # lat, lon
    return Report(f"{incident:08x}", total, _names(SUBJECTS, trouble), records)


def fire_of(record: tuple[int, ...], incident: str, stamp: Stamp) -> Fire:
    number, revision, bits, score, lat, lon, third, error, peak, merged_into = record
    flags, where = _names(FLAGS, bits >> 2), {"lat": lat / 1e7, "lon": lon / 1e7}
    position = bearing = None
    if "position" in flags:
        error_m = error * 10 if "coarse" in flags else error / 10
        position = Position(**where, alt_msl_m=None if third == ABSENT else third, error_m=error_m)
    elif "bearing" in flags:
        bearing = Bearing(**where, azimuth_deg=third / 10, error_deg=error / 10)
    return Fire(
        **stamp,
        incident=incident,
        id=number,
        revision=revision,
        state=STATES[bits & 3],
        merged_into=merged_into or None,
        sensors=[name for name in SENSORS if name in flags],
        labels=sorted(name for name in LABELS if name in flags),
        score=score / 100,
        position=position,
        bearing=bearing,
        peak_celsius=None if peak == ABSENT else peak / 10,
        peak_is_lower_bound="lower bound" in flags,
    )


def _record(fire: Fire) -> bytes:
    flags = {*fire.sensors, *fire.labels, *["lower bound"] * fire.peak_is_lower_bound}
    lat = lon = third = error = 0.0
    if place := fire.position:
        coarse = place.error_m > 6000
        flags |= {"position", *["coarse"] * coarse}
        lat, lon, error = place.lat, place.lon, place.error_m * (0.1 if coarse else 10)
        third = ABSENT if place.alt_msl_m is None else place.alt_msl_m
    elif line := fire.bearing:
        flags.add("bearing")
        lat, lon, third, error = line.lat, line.lon, line.azimuth_deg * 10, line.error_deg * 10
    peak = ABSENT if fire.peak_celsius is None else fire.peak_celsius * 10
    return RECORD.pack(
        fire.id,
        min(fire.revision, 65_535),
        STATES.index(fire.state) | _bits(FLAGS, flags) << 2,
        round(fire.score * 100),
        round(lat * 1e7),
        round(lon * 1e7),
        _short(third),
        min(round(error), 65_535),
        _short(peak),
        fire.merged_into or 0,
    )


def _short(value: float) -> int:
    return max(ABSENT, min(round(value), 32_767))


def _bits(names: Sequence[str], chosen: Collection[str]) -> int:
    return sum(1 << bit for bit, name in enumerate(names) if name in chosen)


def _names(names: Sequence[str], bits: int) -> list[str]:
    return [name for bit, name in enumerate(names) if bits >> bit & 1]
