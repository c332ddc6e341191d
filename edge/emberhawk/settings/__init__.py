"""The settings file. Each of its sections has a module here."""

import re
import socket
from collections.abc import Callable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli
from pydantic import Field, ValidationError, ValidationInfo, field_validator

from emberhawk.settings.cameras import KINDS, CameraSettings, RgbSettings, ThermalSettings
from emberhawk.settings.links import MavlinkSettings, MqttSettings, ZmqSettings
from emberhawk.settings.location import ErrorSettings, FireSettings, MountSettings, TerrainSettings
from emberhawk.settings.perception import GateSettings, ModelSettings, ScheduleSettings
from emberhawk.settings.record import RecordSettings
from emberhawk.settings.section import FilePath, Section, SettingsError
from emberhawk.settings.storage import StorageSettings

MAX_FILE_BYTES = 1 << 20
MOST_NAMED_CAMERAS = 6
# A camera's name goes into MQTT topics, and into the pilot's texts, which hold 50 characters.
CAMERA_NAME = re.compile(r"[a-z][a-z0-9_]{0,11}")
# A problem's subject is a camera's name or one of these, so no camera may have one.
OTHER_SUBJECTS = {
    "backend",
    "board",
    "calibration",
    "incident",
    "journal",
    "location",
    "mavlink",
    "models",
    "mqtt",
    "other",
    "radio",
    "record",
    "storage",
    "terrain",
    "zeromq",
}

NamedCamera = Annotated[RgbSettings | ThermalSettings, Field(discriminator="kind")]


class Settings(Section):
    """All that can be set. Only a camera's source has no default."""

    vehicle: str = Field(
        default_factory=socket.gethostname,
        min_length=1,
        max_length=255,
        description="The aircraft's name in every message. Unset, it is the host name.",
    )
    vehicle_file: FilePath | None = Field(
        default=None,
        description="A file whose one line is the name, for aircraft that share a settings file.",
    )
    profile: Literal["patrol", "mopup"] = Field(
        default="patrol",
        description="patrol looks for new fires; mopup also looks for small, faint hotspots.",
    )
    rgb: RgbSettings = RgbSettings()
    thermal: ThermalSettings = ThermalSettings()
    cameras: dict[str, NamedCamera] = Field(
        default={},
        max_length=MOST_NAMED_CAMERAS,
        description="Up to six more cameras, each in a section such as `[cameras.zoom]`, with its "
        "`kind` and the keys of `[rgb]` or `[thermal]`. A name has up to 12 small letters, digits "
        "and underscores.",
    )
    mount: MountSettings = MountSettings()
    terrain: TerrainSettings = TerrainSettings()
    errors: ErrorSettings = ErrorSettings()
    fires: FireSettings = FireSettings()
    gate: GateSettings = GateSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    models: ModelSettings = ModelSettings()
    mavlink: MavlinkSettings = MavlinkSettings()
    zmq: ZmqSettings = ZmqSettings()
    mqtt: MqttSettings = MqttSettings()
    storage: StorageSettings = StorageSettings()
    record: RecordSettings = RecordSettings()

    @property
    def rig(self) -> dict[str, CameraSettings]:
        """Every camera by its name. `[rgb]` and `[thermal]` are named after their kinds."""
        return {"rgb": self.rgb, "thermal": self.thermal, **self.cameras}

    def camera(self, name: str) -> CameraSettings:
        return self.rig[name]

    def mount_of(self, camera: str) -> MountSettings:
        return self.camera(camera).mount or self.mount

    @property
    def gimbal_mount(self) -> MountSettings:
        """The mount whose keys say how to read the aircraft's one gimbal."""
        mounts = (self.mount_of(name) for name in self.rig)
        return next((mount for mount in mounts if mount.kind == "gimbal"), self.mount)

    def with_cameras(self, change: Callable[[CameraSettings], CameraSettings]) -> "Settings":
        """A copy in which every camera's section has gone through `change`."""
        named = {name: change(camera) for name, camera in self.cameras.items()}
        changes = {"rgb": change(self.rgb), "thermal": change(self.thermal), "cameras": named}
        return self.model_copy(update=changes)

    @field_validator("cameras")
    @classmethod
    def _names_are_free(cls, cameras: dict[str, NamedCamera]) -> dict[str, NamedCamera]:
        for name in cameras:
            if name in KINDS:
                raise ValueError(f"the camera named {name} goes under [{name}]")
            if name in OTHER_SUBJECTS:
                raise ValueError(f"{name} names another part of Emberhawk; choose another name")
            if not CAMERA_NAME.fullmatch(name):
                rule = "a small letter, then up to 11 small letters, digits or underscores"
                raise ValueError(f"{name!r} cannot name a camera: expected {rule}")
        return cameras

    @field_validator("mqtt")
    @classmethod
    def _name_fits_a_topic(cls, mqtt: MqttSettings, info: ValidationInfo) -> MqttSettings:
        name = info.data.get("vehicle", "")
        if mqtt.broker and (set(name) & set("/+#") or not name.isprintable()):
            raise ValueError("the vehicle's name goes into topics, so it cannot hold /, + or #")
        return mqtt


def load_settings(path: str | PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Read a TOML file, then apply overrides: `profile="mopup", rgb={"source": "a.mp4"}`.

    Paths in the file count from its folder. An override of None changes nothing.
    """
    tree = {} if path is None else _read(Path(path)).model_dump(exclude_unset=True)
    tree = _overridden(tree, overrides)
    if "vehicle_file" in tree and "vehicle" not in tree:
        tree["vehicle"] = _name_in(Path(tree["vehicle_file"]))
    return _validate(tree)


def _overridden(tree: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    changed = dict(tree)
    for key, new in overrides.items():
        old = tree.get(key, {})
        if isinstance(new, dict) and isinstance(old, dict):
            changed[key] = _overridden(old, new)
        elif new is not None:
            changed[key] = new
    return changed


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
    """One of pydantic's errors, as a key of the file and a cause."""
    location = [str(part) for part in fault["loc"]]
    *sections, key = location
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(key, _keys_under(sections), n=1)
        cause = "unknown key" + (f" (did you mean {close[0]}?)" if close else "")
    if location[0] == "cameras":
        del location[2:3]  # pydantic puts the camera's kind after its name
    path = ".".join(location)
    if fault["type"] in ("model_type", "model_attributes_type", "dict_type"):
        cause = f"expected a section, [{path}]"
        if location[0] == "cameras" and len(location) <= 2:
            cause = "expected a section for each camera, such as [cameras.zoom]"
    elif fault["type"].startswith("union_tag"):
        cause = 'expected kind = "rgb" or kind = "thermal"'
    return f"{path}: {cause}"


def _keys_under(sections: list[str]) -> list[str]:
    """A camera under `[cameras]` ends its location with its kind, which is also a section."""
    owner: Any = Settings.model_fields[sections[-1]].annotation if sections else Settings
    return list(owner.model_fields)
