"""The settings file."""

import ipaddress
import os
import re
import socket
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

MAX_FILE_BYTES = 1 << 20
KELVIN_PER_COUNT = {"centikelvin": 0.01, "decikelvin": 0.1}
ZEROMQ_NETWORK = re.compile(r"tcp://([^;\s]+):([0-9]{1,5})")
MAVLINK_NETWORK = re.compile(
    r"(udpin|udpout|udp|tcpin|tcp):((?:[\w-]{1,63}\.){0,8}[\w-]{1,63}):(\d{1,5})", re.ASCII
)
MAVLINK_SERIAL = re.compile(r"(?:serial:(?://)?)?(/[^,]+?|COM\d+)(?:[,:]([1-9]\d{2,7}))?")

Palette = Literal["ironbow", "hot-iron", "inferno", "magma", "plasma", "hot", "jet", "turbo"]
Encoding = Literal["celsius", "centikelvin", "decikelvin", "raw", "white-hot", "black-hot", Palette]
BackendName = Literal["tensorrt", "onnxruntime-tensorrt", "onnxruntime-cuda", "onnxruntime-cpu"]
SourceKind = Literal["device", "csi", "pipeline", "url", "path"]


class SettingsError(ValueError):
    """Unusable settings. The text is one line that names the file, the key and the cause."""


def source_kind(source: str) -> SourceKind:
    if source.startswith("csi://"):
        return "csi"
    if re.match(r"[a-z][a-z0-9+]+://", source, re.IGNORECASE):
        return "url"
    if re.match(r"\w+(src|bin\d?)\s.*[!=]|\w+src!|\w+\s+[\w-]+=.*!", source, re.DOTALL):
        return "pipeline"
    return "device" if source.startswith("/dev/") and "/shm/" not in source else "path"


def is_mavlink_endpoint(endpoint: str) -> bool:
    network = MAVLINK_NETWORK.fullmatch(endpoint)
    return 0 < int(network[3]) < 65536 if network else bool(MAVLINK_SERIAL.fullmatch(endpoint))


def is_zeromq_endpoint(endpoint: str) -> bool:
    """ZeroMQ itself takes a mistyped port, such as 555555 or 555S, for another one."""
    network = ZEROMQ_NETWORK.fullmatch(endpoint)
    return 0 < int(network[2]) < 65536 if network else bool(re.fullmatch(r"ipc://.+", endpoint))


def _beside_file(path: str, info: ValidationInfo) -> str:
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL")
    expanded = os.path.expanduser(path)  # noqa: PTH111 - Path's raises for an unknown ~user
    return str(info.context["folder"] / expanded) if info.context else path


FilePath = Annotated[str, Field(min_length=1), AfterValidator(_beside_file)]
Score = Annotated[float, Field(ge=0, le=1)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Sigma = Annotated[float, Field(gt=0, le=1000)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class CameraSettings(Section):
    source: str | None = Field(default=None, min_length=1, repr=False)  # a URL may hold a password
    fps: float | None = Field(default=None, ge=0.001, le=1000)
    width: int | None = Field(default=None, gt=0, le=16_384)
    height: int | None = Field(default=None, gt=0, le=16_384)
    hfov_deg: float | None = Field(default=None, gt=0, lt=180)
    min_hfov_deg: float | None = Field(default=None, gt=0, lt=180)
    calibration: FilePath | None = None
    component: int | None = Field(default=None, ge=1, le=255)
    delay_s: float = Field(default=0, ge=0, le=10)
    yaw_offset_deg: Angle = 0
    pitch_offset_deg: Angle = 0
    roll_offset_deg: Angle = 0
    min_score: Score | None = None

    @model_validator(mode="after")
    def _zoom_range(self) -> "CameraSettings":
        if self.min_hfov_deg and self.min_hfov_deg > (self.hfov_deg or 0):
            raise ValueError("min_hfov_deg needs an hfov_deg that is at least as wide")
        return self

    @field_validator("source")
    @classmethod
    def _locate(cls, source: str | None, info: ValidationInfo) -> str | None:
        if source is None:
            return None
        if source_kind(source.strip()) != "path":  # a pasted address often brings a space
            source = source.strip()
        if source_kind(source) == "csi" and not re.fullmatch(r"csi://\d+", source):
            raise ValueError("expected a sensor number, as in csi://0")
        if source_kind(source) != "path":
            return source
        path = _beside_file(source, info)
        # A path is shown whole in messages, so a mistyped URL must not pass for one.
        if re.search(r"://|:[^/\\]*@", source) and not os.path.lexists(path):
            raise ValueError("looks like a URL, but does not start as one does, such as rtsp://")
        return path


class RgbSettings(CameraSettings):
    tiles: int = Field(default=1, ge=1, le=16)


class ThermalSettings(CameraSettings):
    encoding: Encoding | None = None
    kelvin_per_count: float | None = Field(default=None, gt=0, le=1)
    fire_celsius: float = 120  # under the 140 °C at which common cameras clip
    warm_celsius: float = 80  # over a sunlit roof
    clip_celsius: float | None = None
    hotspot_celsius: float = 40  # over the surface of a person or an animal
    hotspot_rise_celsius: float = Field(default=15, gt=0)

    @property
    def kelvin_scale(self) -> float | None:
        return self.kelvin_per_count or KELVIN_PER_COUNT.get(self.encoding or "")

    @property
    def needs_16_bits(self) -> bool:
        return self.encoding == "raw" or self.kelvin_scale is not None

    @model_validator(mode="after")
    def _agree(self) -> "ThermalSettings":
        if self.kelvin_per_count and self.encoding not in (None, "raw", *KELVIN_PER_COUNT):
            raise ValueError(f"kelvin_per_count does not go with encoding {self.encoding}")
        if self.warm_celsius > self.fire_celsius:
            raise ValueError("warm_celsius must not be above fire_celsius")
        return self


class MountSettings(Section):
    kind: Literal["fixed", "gimbal"] = "fixed"
    yaw_deg: Angle = 0
    pitch_deg: Angle = -90
    roll_deg: Angle = 0
    mount_status_frame: Literal["body", "horizon"] = "body"


class TerrainSettings(Section):
    file: FilePath | None = None
    offset_m: float = Field(default=0, ge=-10_000, le=10_000)
    home_alt_m: float | None = Field(default=None, ge=-500, le=10_000)
    slope: float = Field(default=0.1, ge=0, le=2)


class ErrorSettings(Section):
    """One standard deviation of each."""

    position_m: Sigma = 1.5
    height_m: Sigma = 2
    terrain_m: Sigma = 1.5
    tilt_deg: float = Field(default=0.5, gt=0, le=20)
    heading_deg: float = Field(default=2, gt=0, le=45)
    timing_s: Sigma = 0.05


class FireSettings(Section):
    same_fire_m: float = Field(default=20, ge=0, le=10_000)
    max_range_m: float = Field(default=1500, ge=10, le=10_000)
    unaimed_radius_m: float = Field(default=3000, gt=0, le=100_000)


class GateSettings(Section):
    enabled: bool = True
    threshold: Score | None = None


class ScheduleSettings(Section):
    patrol_hz: float = Field(default=1, ge=1, le=1000)
    burst_hz: float = Field(default=5, ge=1, le=1000)
    hot_celsius: float = 90  # an Orin starts to throttle itself at 99 °C


class ModelSettings(Section):
    bundle: FilePath | None = None
    backend: Literal["auto", BackendName] = "auto"
    engine_cache: FilePath | None = None
    threads: int = Field(default=1, ge=1, le=256)


class MavlinkSettings(Section):
    endpoint: str | None = None
    system_id: int | None = Field(default=None, ge=1, le=254)
    marker: bool = False
    signing_key_file: FilePath | None = None

    @field_validator("endpoint")
    @classmethod
    def _known_form(cls, endpoint: str | None) -> str | None:
        if endpoint is None or is_mavlink_endpoint(endpoint):
            return endpoint
        raise ValueError("expected udpout:, udpin:, tcp: or tcpin:HOST:PORT, or /dev/PORT,BAUD")


class ZmqSettings(Section):
    bind: str = "tcp://127.0.0.1:5555"
    secret_key_file: FilePath | None = None
    allowed_clients: FilePath | None = None
    insecure: bool = False
    preview_hz: float = Field(default=0, ge=0, le=5)

    @model_validator(mode="after")
    def _private(self) -> "ZmqSettings":
        if bool(self.secret_key_file) != bool(self.allowed_clients):
            raise ValueError("CURVE needs both secret_key_file and allowed_clients")
        if not is_zeromq_endpoint(self.bind):
            raise ValueError("bind must look like tcp://127.0.0.1:5555 or ipc:///run/emberhawk")
        network = ZEROMQ_NETWORK.fullmatch(self.bind)
        if network and not (self.secret_key_file or self.insecure or _is_loopback(network[1])):
            raise ValueError(
                f"bind = {self.bind} lets anyone on the network read the alerts; "
                "use 127.0.0.1, set secret_key_file and allowed_clients, or set insecure = true"
            )
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


class StorageSettings(Section):
    dir: FilePath | None = None
    min_free_mb: float = Field(default=20, ge=0)


class Settings(Section):
    vehicle: str = Field(default_factory=socket.gethostname, min_length=1, max_length=255)
    vehicle_file: FilePath | None = None
    profile: Literal["patrol", "mopup"] = "patrol"
    rgb: RgbSettings = RgbSettings()
    thermal: ThermalSettings = ThermalSettings()
    mount: MountSettings = MountSettings()
    terrain: TerrainSettings = TerrainSettings()
    errors: ErrorSettings = ErrorSettings()
    fires: FireSettings = FireSettings()
    gate: GateSettings = GateSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    models: ModelSettings = ModelSettings()
    mavlink: MavlinkSettings = MavlinkSettings()
    zmq: ZmqSettings = ZmqSettings()
    storage: StorageSettings = StorageSettings()

    def camera(self, name: Literal["rgb", "thermal"]) -> CameraSettings:
        return self.rgb if name == "rgb" else self.thermal


def load_settings(path: str | PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Read a TOML file, then apply overrides: `profile="mopup", rgb={"source": "a.mp4"}`.

    Paths in the file count from its folder. An override of None changes nothing.
    """
    tree = {} if path is None else _read(Path(path)).model_dump(exclude_unset=True)
    for name, new in overrides.items():
        if isinstance(new, dict) and isinstance(old := tree.get(name, {}), dict):
            tree[name] = old | {key: value for key, value in new.items() if value is not None}
        elif new is not None:
            tree[name] = new
    if "vehicle_file" in tree and "vehicle" not in tree:
        tree["vehicle"] = _name_in(Path(tree["vehicle_file"]))
    return _validate(tree)


def _read(path: Path) -> Settings:
    text = _text(path)
    try:
        return _validate(tomli.loads(text), {"folder": path.absolute().parent})
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from None


def _name_in(path: Path) -> str:
    lines = _text(path).strip().splitlines()
    if len(lines) != 1 or not lines[0].isprintable():
        raise SettingsError(f"{path}: expected one line of UTF-8 text, with the vehicle's name")
    return lines[0]


def _text(path: Path) -> str:
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_text("utf-8-sig")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    raise SettingsError(f"{path}: past the limit of 1 MiB for a settings file")


def _validate(tree: dict[str, Any], context: dict[str, Path] | None = None) -> Settings:
    try:
        return Settings.model_validate(tree, context=context)
    except ValidationError as error:
        raise SettingsError("; ".join(map(_explain, error.errors()))) from None


def _explain(fault: Any) -> str:
    *section, key = fault["loc"]
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        owner: Any = Settings.model_fields[section[0]].annotation if section else Settings
        close = get_close_matches(key, owner.model_fields, n=1)
        cause = "unknown key" + (f" (did you mean {close[0]}?)" if close else "")
    elif fault["type"] == "model_type":
        cause = f"expected a section, [{key}]"
    return f"{'.'.join([*section, key])}: {cause}"
