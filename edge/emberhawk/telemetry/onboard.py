"""An autopilot's own log, retold as the MAVLink that it would have sent.

One reader of MAVLink then judges fixes, gimbals and rangefinders, in flight and afterwards.
"""

import math
import struct
from collections.abc import Iterator
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

LEAST_GAP_S = 0.035  # logs hold attitudes at up to 400 Hz
AUTOPILOT_COMPONENT = 1
GIMBAL_COMPONENT = 154
LEVEL = (1, 0, 0, 0)

Report = tuple[float, str, dict[str, Any]]  # seconds since boot, a message's name, and its fields


def retold(
    reports: Iterator[Report], autopilot: int, system_id: int
) -> Iterator[tuple[float, Any]]:
    """Each with its seconds since the first. `autopilot` is a MAV_AUTOPILOT."""
    codec = dialect.MAVLink(None, system_id, AUTOPILOT_COMPONENT)
    yield 0, _message(codec, "heartbeat", {"autopilot": autopilot})
    start_s = None
    told_s: dict[str, float] = {}
    for boot_s, name, fields in reports:
        start_s = boot_s if start_s is None else start_s
        if abs(boot_s - told_s.get(name, -math.inf)) < LEAST_GAP_S:
            continue
        try:
            message = _message(codec, name, fields | {"time_boot_ms": boot_s * 1000})
        except (struct.error, ValueError, OverflowError):  # NaN, or a number out of range
            continue
        told_s[name] = boot_s
        yield boot_s - start_s, message


def position(
    lat: float, lon: float, alt_m: float, over_home_m: float, north_east: tuple[float, float]
) -> dict[str, float]:
    """The fields of GLOBAL_POSITION_INT. `north_east` is the velocity."""
    return {
        "lat": lat * 1e7,
        "lon": lon * 1e7,
        "alt": alt_m * 1000,
        "relative_alt": over_home_m * 1000,
        "vx": north_east[0] * 100,
        "vy": north_east[1] * 100,
    }


def home(lat: float, lon: float, alt_m: float) -> dict[str, Any]:
    """The fields of HOME_POSITION."""
    return {"latitude": lat * 1e7, "longitude": lon * 1e7, "altitude": alt_m * 1000, "q": LEVEL}


def downward_range(metres: float, orientation: int) -> dict[str, Any]:
    """The fields of DISTANCE_SENSOR, for a reading that the autopilot took as sound."""
    return {
        "current_distance": metres * 100,
        "max_distance": 65_535,
        "orientation": orientation,
        "quaternion": LEVEL,
    }


def _message(codec: Any, name: str, fields: dict[str, Any]) -> Any:
    """Fields that are not given are 0. `by_gimbal` marks what the autopilot only passed on."""
    kind = getattr(dialect, f"MAVLink_{name}_message")
    values = [
        fields.get(field, 0) if ctype in ("float", "char") else round(fields.get(field, 0))
        for field, ctype in zip(kind.fieldnames, kind.fieldtypes, strict=True)
    ]
    message = kind(*values)
    codec.srcComponent = GIMBAL_COMPONENT if fields.get("by_gimbal") else AUTOPILOT_COMPONENT
    message.pack(codec)
    return message
