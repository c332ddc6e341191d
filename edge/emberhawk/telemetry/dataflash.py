"""ArduPilot's own log: the .bin file on its card."""

import math
from collections.abc import Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from pymavlink.DFReader import DFReader_binary
from pymavlink.quaternion import QuaternionBase

from emberhawk.errors import InputError
from emberhawk.telemetry.gimbal import MOUNT_TYPE_PARAMETER, YAW_FROM_HEADING, YAW_FROM_NORTH
from emberhawk.telemetry.onboard import Report, downward_range, home, position

MAGIC = b"\xa3\x95\x80"
WANTED = ["POS", "ATT", "GPS", "ORGN", "TERR", "RFND", "MNT", "PARM"]
GPS_EPOCH_S = 315_964_800
WEEK_S = 604_800
LEAP_S = 18
HOME_ORIGIN = 1
TERRAIN_LOADED = 2
RANGE_GOOD = 4


def read_dataflash(path: Path) -> Iterator[Report]:
    records = _records(path)
    if not any(record["mavpackettype"] == "POS" for record in records):
        raise InputError(f"{path}: holds no POS record, so the aircraft never knew its position")
    return _reports(records)


def _records(path: Path) -> list[dict[str, Any]]:
    """What is readable of it. pymavlink prints a line for each damaged byte."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path}: not an ArduPilot log")
    records = []
    try:
        with (
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
            closing(DFReader_binary(str(path), zero_time_base=True)) as log,
        ):
            while record := log.recv_match(type=WANTED):
                records.append(record.to_dict())
    except Exception:  # its errors share no narrower base
        raise InputError(f"{path}: damaged") from None
    return records


def _reports(records: list[dict[str, Any]]) -> Iterator[Report]:
    velocity = (0.0, 0.0)
    for record in records:
        try:
            if record["mavpackettype"] == "GPS" and record.get("U", 1):
                course = math.radians(record["GCrs"])
                velocity = (record["Spd"] * math.cos(course), record["Spd"] * math.sin(course))
            for name, fields in _messages(record, velocity):
                yield record["TimeUS"] / 1e6, name, fields
        except (KeyError, TypeError, ValueError):  # an older firmware's record, or a damaged one
            continue


def _messages(record: dict[str, Any], velocity: tuple[float, float]) -> Iterator[tuple[str, Any]]:
    match record["mavpackettype"]:
        case "POS":
            place = (record["Lat"], record["Lng"], record["Alt"], record["RelHomeAlt"])
            yield "global_position_int", position(*place, velocity)
        case "ATT":
            yield "attitude", {k.lower(): math.radians(record[k]) for k in ("Roll", "Pitch", "Yaw")}
        case "GPS" if record.get("U", 1):  # the receiver in use
            yield "gps_raw_int", {"fix_type": record["Status"]}
            if record["GWk"]:
                utc_s = GPS_EPOCH_S + WEEK_S * record["GWk"] + record["GMS"] / 1000 - LEAP_S
                yield "system_time", {"time_unix_usec": utc_s * 1e6}
        case "ORGN" if record["Type"] == HOME_ORIGIN:
            yield "home_position", home(record["Lat"], record["Lng"], record["Alt"])
        case "TERR" if record["Status"] == TERRAIN_LOADED:
            below = {"lat": record["Lat"] * 1e7, "lon": record["Lng"] * 1e7}
            ground = {"spacing": record["Spacing"], "terrain_height": record["TerrH"]}
            yield "terrain_report", below | ground
        case "RFND" if record["Stat"] == RANGE_GOOD:
            yield "distance_sensor", downward_range(record["Dist"], record["Orient"])
        case "PARM" if record["Name"] == MOUNT_TYPE_PARAMETER:
            name = MOUNT_TYPE_PARAMETER.encode()
            yield "param_value", {"param_id": name, "param_value": record["Value"]}
        case "MNT" if record["I"] == 0:
            yield "gimbal_device_attitude_status", _gimbal(record)


def _gimbal(record: dict[str, Any]) -> dict[str, Any]:
    from_heading = math.isfinite(record["YawB"])
    yaw = record["YawB"] if from_heading else record["YawE"]
    angles = [math.radians(each) for each in (record["Roll"], record["Pitch"], yaw)]
    return {
        "flags": YAW_FROM_HEADING if from_heading else YAW_FROM_NORTH,
        "q": list(QuaternionBase(angles).q),
        "delta_yaw": math.nan,
        "gimbal_device_id": 1,
    }
