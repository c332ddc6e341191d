"""Icons on QGroundControl's map, which it draws once for each message and never moves."""

from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.messages import Fire, Position

WITHIN_M = 100


class Markers:
    """Sends one map icon for each fire, once its place is known well enough."""

    def __init__(self) -> None:
        self._marked: set[int] = set()
        self._waiting: dict[int, Position] = {}

    def knows(self, fire: Fire) -> None:
        """A fire that got its icon in an earlier flight."""
        if fire.position:
            self._marked.add(fire.id)

    def add(self, fire: Fire) -> None:
        if fire.position and fire.position.error_m <= WITHIN_M and fire.id not in self._marked:
            self._waiting[fire.id] = fire.position

    def next(self) -> Any:
        if not self._waiting:
            return None
        number = next(iter(self._waiting))
        place = self._waiting.pop(number)
        self._marked.add(number)
        return dialect.MAVLink_camera_image_captured_message(
            time_boot_ms=0,
            time_utc=0,
            camera_id=0,
            lat=round(place.lat * 1e7),
            lon=round(place.lon * 1e7),
            alt=round((place.alt_msl_m or 0) * 1000),
            relative_alt=0,
            q=(1, 0, 0, 0),
            image_index=number,
            capture_result=1,
            file_url=b"",
        )
