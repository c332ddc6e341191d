"""The messages that Emberhawk publishes. Readers ignore fields and values they do not know."""

import secrets
from datetime import datetime, timezone
from enum import Enum
from itertools import count
from typing import Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.json_schema import SkipJsonSchema

CAMERA_NAME = "The camera's name: rgb, thermal, or one that the settings give, such as zoom."
CAMERA_KIND = "The camera's kind: rgb or thermal. If it is null, the name is the kind."


class Record(BaseModel):
    """A part of a message, which never changes once made."""

    model_config = ConfigDict(frozen=True)


class Envelope(Record):
    """What every message has."""

    type: str
    v: int = 1
    vehicle: str
    boot: str = Field(description="Changes each time the service starts.")
    seq: int = Field(description="Rises by one with each message of a boot.")
    t: float = Field(
        description="Monotonic seconds at the capture of the newest frame behind this."
    )
    time: str | None = Field(description="That instant in UTC, or null until UTC is known.")


class Sighting(Record):
    """Flame, smoke or a hotspot in one look."""

    label: str = Field(description="fire, smoke or hotspot.")
    score: float
    box: tuple[float, float, float, float] = Field(
        description="x1, y1, x2, y2 in pixels of the upright source frame."
    )
    peak_celsius: float | None = Field(default=None, description="Null without temperatures.")
    peak_is_lower_bound: bool = Field(default=False, description="The camera clipped.")


class ExaminedGround(Record):
    """Ground that one look examined, and for how small a fire."""

    outline: list[tuple[float, float]] = Field(description="Its corners, as [lon, lat] pairs.")
    smallest_fire_m: float | None = Field(
        description="The width of the smallest fire that would have been found; null if unknown."
    )


class Detection(Envelope):
    """One look at one frame, also when it found nothing."""

    type: Literal["detection"] = "detection"
    camera: str = Field(description=CAMERA_NAME)
    kind: str | None = Field(default=None, description=CAMERA_KIND)
    frame: int
    width: int
    height: int
    objects: list[Sighting]
    file: str | None = Field(default=None, description="The picture, for the detect command.")
    footprint: list[tuple[float, float]] | None = Field(
        default=None, description="The outline of the ground in this frame, as [lon, lat] pairs."
    )
    examined: list[ExaminedGround] | None = Field(
        default=None, description="The parts of the footprint that count as examined."
    )


class Position(Record):
    """Where a fire is."""

    lat: float
    lon: float
    alt_msl_m: float | None = Field(description="Null if a log gives only heights over take-off.")
    error_m: float = Field(description="The radius that holds the fire 95 times in 100.")


class Bearing(Record):
    """Seen from where, and in which direction from true north, give or take (95%)."""

    lat: float
    lon: float
    azimuth_deg: float
    error_deg: float


class Geometry(Record):
    """A GeoJSON geometry. Its points are [lon, lat]."""

    type: str
    coordinates: list[Any]

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return {"type": self.type, "coordinates": self.coordinates}


class HeatClasses(Record):
    """The heat inside an outline, in the classes that fire agencies map."""

    intense: Geometry | None = Field(
        default=None, description="A Polygon or MultiPolygon of ground that is in flames."
    )
    scattered: Geometry | None = Field(
        default=None, description="A Polygon or MultiPolygon of lesser heat, close together."
    )
    isolated: list[tuple[float, float]] = Field(
        default=[], description="Small sources of heat that lie alone, as [lon, lat] pairs."
    )


class Growth(Record):
    """How an outline has grown since the pass before, on ground that both passes saw."""

    area_m2: float = Field(description="The ground that was clear then and burns now.")
    azimuth_deg: float = Field(description="The direction of spread, from true north.")
    distance_m: float = Field(description="The furthest that the edge has advanced.")
    elapsed_s: float | None = Field(description="The time between the passes, if known.")


class Reading(Record):
    """A temperature, and when it was taken."""

    celsius: float
    is_lower_bound: bool = Field(default=False, description="The camera clipped.")
    time: str | None = Field(default=None, description="In UTC, or null if that was unknown.")


class FireState(str, Enum):
    """What has become of a fire. A message holds plain text, which compares equal to these."""

    ACTIVE = "active"
    UNSEEN = "unseen"  # looked at again, and not found
    RETRACTED = "retracted"  # a glimpse that a second look did not bear out
    MERGED = "merged"  # it lives on under another number

    def __str__(self) -> str:
        return self.value

    def may_become(self, state: "FireState") -> bool:
        """Only an active fire can be missed, any can burn again, and a merger is final."""
        if self is FireState.MERGED:
            return False
        if state in (FireState.UNSEEN, FireState.RETRACTED):
            return self is FireState.ACTIVE
        return True


class Fire(Envelope):
    """A snapshot that may repeat. The key is (vehicle, incident, id); the highest revision wins."""

    type: Literal["fire"] = "fire"
    incident: str
    id: int
    revision: int
    state: str = Field(default="active", description="active, merged, retracted or unseen.")
    merged_into: int | None = None
    sensors: list[str] = Field(description="The kinds of camera that have seen it: rgb, thermal.")
    cameras: list[str] = Field(
        default=[], description="The names of those cameras. The radio does not carry them."
    )
    labels: list[str]
    score: float
    position: Position | None = None
    bearing: Bearing | None = None
    outline: Geometry | None = Field(
        default=None, description="A Polygon or MultiPolygon, for a fire wider than its error."
    )
    area_m2: float | None = Field(default=None, description="The area inside the outline.")
    unseen_edge: Geometry | None = Field(
        default=None,
        description="A LineString or MultiLineString: where the outline is only the limit of "
        "what was seen, so that the fire may reach further.",
    )
    heat: HeatClasses | None = Field(default=None, description="Null without an outline.")
    growth: Growth | None = Field(default=None, description="Null until a pass finds growth.")
    spot_of: int | None = Field(
        default=None, description="For a spot fire, the fire outside whose edge it lies."
    )
    edge_distance_m: float | None = Field(
        default=None, description="A spot fire's distance from that edge."
    )
    perhaps_same_as: int | None = Field(
        default=None, description="A fire that this one may be, though that is not sure."
    )
    peak_celsius: float | None = Field(
        default=None, description="The hottest reading of the latest pass; null without any."
    )
    peak_is_lower_bound: bool = Field(default=False, description="The camera clipped.")
    peak_time: str | None = Field(default=None, description="When that was read, in UTC.")
    highest: Reading | None = Field(default=None, description="The hottest reading of any pass.")
    first_seen: str | None = Field(default=None, description="The first sighting with a known UTC.")
    last_seen: str | None = Field(default=None, description="The last one, to within 30 s.")


class WithJpeg(Envelope):
    """On ZeroMQ the JPEG is a third part. `objects` are in its pixels."""

    camera: str = Field(description=CAMERA_NAME)
    kind: str | None = Field(default=None, description=CAMERA_KIND)
    objects: list[Sighting]
    jpeg: SkipJsonSchema[bytes] = Field(default=b"", exclude=True, repr=False)

    @property
    def camera_kind(self) -> str:
        return self.kind or self.camera


class Picture(WithJpeg):
    """A fire's best evidence from one camera. It replaces one with a lower score."""

    type: Literal["picture"] = "picture"
    incident: str
    id: int
    tiff: str | None = Field(
        default=None,
        repr=False,
        description="The same crop in the thermal sensor's own pixels, as a TIFF in base64: "
        "floats in Celsius, or raw 16-bit counts. Null for RGB and for 8-bit video.",
    )


class Preview(WithJpeg):
    """A whole frame, made small."""

    type: Literal["preview"] = "preview"


class Problem(Record):
    """Something that is wrong. Programs read its fields; its text is only for people."""

    code: str
    text: str
    subject: str | None = Field(
        default=None, description="What it is about: a camera's name, models, storage, and so on."
    )
    severity: str = Field(
        default="warning",
        description="critical if fires may go unseen or untold because of it; else warning.",
    )

    @property
    def detail(self) -> str:
        """Its text without the subject in front."""
        return self.text.removeprefix(f"{self.subject}: ")

    @classmethod
    def critical(cls, subject: str, code: str, detail: str) -> "Problem":
        """One under which silence does not mean that there is no fire."""
        return cls(code=code, text=f"{subject}: {detail}", subject=subject, severity="critical")

    @classmethod
    def warning(cls, subject: str, code: str, detail: str) -> "Problem":
        """One that leaves fires seen and told, though less well."""
        return cls(code=code, text=f"{subject}: {detail}", subject=subject)


class CameraStatus(Record):
    """How a camera's frames are arriving."""

    fps: float
    age_s: float | None = Field(description="Since the last frame; null before the first.")
    dropped: int


class Aircraft(Record):
    """Where the aircraft is."""

    lat: float
    lon: float
    alt_msl_m: float | None
    heading_deg: float | None


class Status(Envelope):
    """Once a second. While `ok` is false, silence does not mean that there is no fire."""

    type: Literal["status"] = "status"
    ok: bool
    problems: list[Problem]
    backend: str = Field(description="What really runs the models, or none.")
    gate_score: float | None = Field(description="The highest of any RGB camera's gate.")
    fires: int = Field(description="Those of the incident that are not merged or retracted.")
    cameras: dict[str, CameraStatus]
    incident: str | None = Field(default=None, description="The one that new fires belong to.")
    aircraft: Aircraft | None = Field(default=None, description="Null without a position.")
    board_celsius: float | None = Field(default=None, description="Its hottest sensor, if any.")


class Examined(Record):
    """Ground on which a fire of this size would have been found."""

    smallest_fire_m: float | None = Field(description="Its width in metres; null if unknown.")
    polygons: list[list[list[tuple[float, float]]]] = Field(
        description="A GeoJSON MultiPolygon's coordinates."
    )


class Coverage(Envelope):
    """One minute of flight. It repeats as it grows; the key is (vehicle, boot, start_t)."""

    type: Literal["coverage"] = "coverage"
    incident: str
    start_t: float
    path: list[tuple[float, float, float]] = Field(description="t, lon, lat.")
    examined: list[Examined]


class Summary(Envelope):
    """The last message of a scan."""

    type: Literal["summary"] = "summary"
    frames: dict[str, int]
    flagged_frames: int
    detector_runs: int
    thermal_runs: int
    fires: int
    looks: dict[str, int] = Field(default={}, description="For each camera, the looks it got.")
    blind_s: dict[str, float] = Field(
        default={},
        description="For each camera, the seconds in which it showed nothing, or could not vouch "
        "for what it showed.",
    )
    smallest_fire_px: dict[str, float | None] = Field(
        default={},
        description="For each camera, the width from which a fire anywhere in its picture would "
        "have been found; null if unknown.",
    )


Message = Coverage | Detection | Fire | Picture | Preview | Status | Summary


def message_schema() -> dict[str, Any]:
    """The JSON Schema that every message follows."""
    adapter: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "Emberhawk message"} | adapter.json_schema()


def instant(time: str) -> datetime:
    """A message's UTC time."""
    return datetime.fromisoformat(time.replace("Z", "+00:00"))  # Python 3.10 reads no Z


class Stamp(TypedDict):
    """The fields of an envelope that change."""

    vehicle: str
    boot: str
    seq: int
    t: float
    time: str | None


class Stamper:
    """Fills the envelopes of one boot. `utc_offset` is UTC minus `t`, once it is known."""

    def __init__(self, vehicle: str) -> None:
        self.vehicle = vehicle
        self.boot = secrets.token_hex(4)
        self.utc_offset: float | None = None
        self._sequence = count()

    def __call__(self, t: float) -> Stamp:
        seq = next(self._sequence)
        time = self.time(t)
        return Stamp(vehicle=self.vehicle, boot=self.boot, seq=seq, t=round(t, 3), time=time)

    def time(self, t: float) -> str | None:
        if self.utc_offset is None:
            return None
        utc = datetime.fromtimestamp(t + self.utc_offset, timezone.utc)
        return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
