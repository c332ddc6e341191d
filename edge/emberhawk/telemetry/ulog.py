"""PX4's own log: the .ulg file on its card."""

import heapq
import math
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.geo.earth import quaternion_rotation
from emberhawk.telemetry.onboard import Report, downward_range, home, position

POSITION = "vehicle_global_position"
VELOCITY = "vehicle_local_position"
HOME = "home_position"
ATTITUDE = "vehicle_attitude"
GIMBAL = "gimbal_device_attitude_status"
GPS = "vehicle_gps_position"
RANGE = "distance_sensor"

Topics = dict[str, dict[str, Array]]


def read_ulog(path: Path) -> Iterator[Report]:
    topics = _topics(path)
    if POSITION not in topics:
        raise InputError(f"{path}: holds no {POSITION}, so the aircraft never knew its position")
    streams = [_homes, _fixes, _positions, _attitudes, _aims, _ranges]
    try:
        reports = [list(stream(topics)) for stream in streams]
    except KeyError as error:
        raise InputError(f"{path}: its PX4 logs no field {error}") from None
    # Home is often set long before the log begins, which would shift all its times.
    start_s = min(topics[name]["timestamp"][0] for name in (POSITION, ATTITUDE) if name in topics)
    merged = heapq.merge(*reports, key=lambda report: report[0])
    return ((max(t, float(start_s) / 1e6), name, fields) for t, name, fields in merged)


def _topics(path: Path) -> Topics:
    wanted = [POSITION, VELOCITY, HOME, ATTITUDE, GIMBAL, GPS, RANGE]
    try:
        with path.open("rb") as file, redirect_stdout(StringIO()):  # it prints its complaints
            log = ULog(file, wanted)
    except Exception:  # its errors share no narrower base
        raise InputError(f"{path}: damaged, or not a PX4 log") from None
    return {each.name: each.data for each in log.data_list if each.multi_id == 0}


def _rows(topics: Topics, name: str) -> Iterator[tuple[float, dict[str, Any]]]:
    columns = topics.get(name, {})
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        row = dict(zip(columns, values, strict=True))
        yield row["timestamp"] / 1e6, row


def _quaternion(row: dict[str, Any]) -> list[float]:
    return [row[f"q[{index}]"] for index in range(4)]


def _latest(topics: Topics, name: str, field: str, t: float, default: float) -> float:
    if name not in topics:
        return default
    index = int(np.searchsorted(topics[name]["timestamp"], np.uint64(t * 1e6), "right")) - 1
    return float(topics[name][field][max(index, 0)])


def _homes(topics: Topics) -> Iterator[Report]:
    for t, row in _rows(topics, HOME):
        yield t, "home_position", home(row["lat"], row["lon"], row["alt"])


def _fixes(topics: Topics) -> Iterator[Report]:
    for t, row in _rows(topics, GPS):
        yield t, "gps_raw_int", {"fix_type": row["fix_type"], "h_acc": row["eph"] * 1000}
        yield t, "system_time", {"time_unix_usec": row["time_utc_usec"]}


def _positions(topics: Topics) -> Iterator[Report]:
    """A log starts at arming, so without a home its first height is the take-off's."""
    first_alt_m = float(topics[POSITION]["alt"][0])
    for t, row in _rows(topics, POSITION):
        over_home_m = row["alt"] - _latest(topics, HOME, "alt", t, first_alt_m)
        north, east = (_latest(topics, VELOCITY, field, t, 0) for field in ("vx", "vy"))
        fields = position(row["lat"], row["lon"], row["alt"], over_home_m, (north, east))
        yield t, "global_position_int", fields


def _attitudes(topics: Topics) -> Iterator[Report]:
    for t, row in _rows(topics, ATTITUDE):
        axes = quaternion_rotation(*_quaternion(row))
        angles = {
            "roll": math.atan2(axes[2, 1], axes[2, 2]),
            "pitch": math.atan2(-axes[2, 0], math.hypot(axes[2, 1], axes[2, 2])),
            "yaw": math.atan2(axes[1, 0], axes[0, 0]),
        }
        yield t, "attitude", angles


def _aims(topics: Topics) -> Iterator[Report]:
    for t, row in _rows(topics, GIMBAL):
        state = {"flags": row["device_flags"], "failure_flags": row["failure_flags"]}
        state["by_gimbal"] = row.get("received_from_mavlink")
        yield t, GIMBAL, state | {"q": _quaternion(row), "delta_yaw": math.nan}


def _ranges(topics: Topics) -> Iterator[Report]:
    for t, row in _rows(topics, RANGE):
        in_range = row["min_distance"] < row["current_distance"] < row["max_distance"]
        if in_range and row.get("signal_quality") != 0:
            yield t, RANGE, downward_range(row["current_distance"], row["orientation"])
