"""Settings of the cameras: their sources, lenses and encodings."""

import os
import re
from typing import Literal, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from emberhawk.settings.location import MountSettings
from emberhawk.settings.section import Angle, FilePath, Score, Section, beside_file

KIND_MEANING = "What the camera senses. Only a camera under `[cameras]` has to say so."
KELVIN_PER_COUNT = {"centikelvin": 0.01, "decikelvin": 0.1}

Kind = Literal["rgb", "thermal"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Palette = Literal["ironbow", "hot-iron", "inferno", "magma", "plasma", "hot", "jet", "turbo"]
Degrees = Literal["celsius", "fahrenheit", "kelvin"]
Counts = Literal["centikelvin", "decikelvin", "decicelsius", "centicelsius", "raw"]
Encoding = Literal[Degrees, Counts, "white-hot", "black-hot", Palette]
SourceKind = Literal["device", "csi", "pipeline", "url", "path"]


def section_of(camera: str) -> str:
    """The heading of a camera's section in the settings file."""
    return camera if camera in KINDS else f"cameras.{camera}"


def source_kind(source: str) -> SourceKind:
    if source.startswith("csi://"):
        return "csi"
    if re.match(r"[a-z][a-z0-9+]+://", source, re.IGNORECASE):
        return "url"
    if re.match(r"\w+(src|bin\d?)\s.*[!=]|\w+src!|\w+\s+[\w-]+=.*!", source, re.DOTALL):
        return "pipeline"
    return "device" if source.startswith("/dev/") and "/shm/" not in source else "path"


class CameraSettings(Section):
    """What every camera has."""

    kind: Kind = "rgb"
    source: str | None = Field(
        default=None,
        min_length=1,
        repr=False,  # a URL may hold a password
        description="A device, csi://N, a GStreamer pipeline, a URL, a video or a folder.",
    )
    fps: float | None = Field(
        default=None,
        ge=0.001,
        le=1000,
        description="The rate of a folder or of a bare H.264 stream, and the rate asked of a "
        "device or CSI camera. Unset, it is 30 for RGB and 9 for thermal.",
    )
    width: int | None = Field(
        default=None,
        gt=0,
        le=16_384,
        description="The width asked of a device or CSI camera. Unset, a device gives its largest "
        "picture, and a CSI camera 1920 x 1080.",
    )
    height: int | None = Field(
        default=None, gt=0, le=16_384, description="The height asked of a device or CSI camera."
    )
    hfov_deg: float | None = Field(
        default=None,
        gt=0,
        lt=180,
        description="The horizontal field of view; for a zoom lens, the widest. If nothing gives "
        "it, radii cover 25° to 100°.",
    )
    min_hfov_deg: float | None = Field(
        default=None,
        gt=0,
        lt=180,
        description="A zoom lens's narrowest field of view. The camera is then asked for its zoom.",
    )
    calibration: FilePath | None = Field(
        default=None,
        description="A fixed lens's calibration, pinhole or fisheye, as OpenCV, ROS or Kalibr "
        "saves it. It holds at any resolution of the same shape.",
    )
    component: int | None = Field(
        default=None,
        ge=1,
        le=255,
        description="The MAVLink component whose reports of the field of view are this camera's. "
        "Reports that no camera claims go to the first RGB camera with a zoom lens, or else to "
        "the first RGB camera.",
    )
    delay_s: float = Field(
        default=0,
        ge=0,
        le=10,
        description="The time from exposure to the frame's arrival. The pose is taken this much "
        "earlier. `emberhawk calibrate` measures it, and the three offsets.",
    )
    yaw_offset_deg: Angle = Field(
        default=0, description="This camera's turn on the mount, towards the picture's right."
    )
    pitch_offset_deg: Angle = Field(
        default=0, description="This camera's turn on the mount, towards the picture's top."
    )
    roll_offset_deg: Angle = Field(
        default=0, description="This camera's turn on the mount, clockwise as seen from behind it."
    )
    min_score: Score | None = Field(
        default=None, description="Lower scores are not sightings. Unset, it is the bundle's."
    )

    mount: MountSettings | None = Field(
        default=None,
        description="A mount of its own, with the keys of `[mount]`, which it replaces for this "
        "camera.",
    )

    @property
    def has_lens(self) -> bool:
        """Whether the settings say how wide it sees."""
        return bool(self.hfov_deg or self.calibration)

    @model_validator(mode="after")
    def _zoom_range(self) -> "CameraSettings":
        if self.min_hfov_deg and self.min_hfov_deg > (self.hfov_deg or 0):
            raise ValueError("min_hfov_deg needs an hfov_deg that is at least as wide")
        if self.min_hfov_deg and self.calibration:
            raise ValueError("calibration is for a fixed lens, and min_hfov_deg for a zoom")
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
        path = beside_file(source, info)
        # A path is shown whole in messages, so a mistyped URL must not pass for one.
        if re.search(r"://|:[^/\\]*@", source) and not os.path.lexists(path):
            raise ValueError("looks like a URL, but does not start as one does, such as rtsp://")
        return path


class RgbSettings(CameraSettings):
    """A camera for visible light."""

    kind: Literal["rgb"] = Field(default="rgb", description=KIND_MEANING)


class ThermalSettings(CameraSettings):
    """A thermal camera, and the temperatures that count as fire."""

    kind: Literal["thermal"] = Field(default="thermal", description=KIND_MEANING)
    encoding: Encoding | None = Field(
        default=None,
        description="What the pixels mean. Unset, floats are celsius, 16 bits are raw and 8 bits "
        "are white-hot. A radiometric JPEG's own temperatures come before it.",
    )
    kelvin_per_count: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="Any other scale of 16-bit counts, such as 0.02 for a Boson in low gain.",
    )
    fire_celsius: float = Field(
        default=120,
        description="From this reading on, a pixel is fire. So is one at the camera's clip, if "
        "that is over `warm_celsius`.",
    )
    warm_celsius: float = Field(
        default=80,
        description="Under this reading, which is over a sunlit roof's, a pixel is not fire. "
        "Between the two, the classifier decides.",
    )
    clip_celsius: float | None = Field(
        default=None,
        description="Where the camera clips. Unset, three pixels at exactly the frame's maximum "
        "count as clipped.",
    )
    hotspot_celsius: float = Field(
        default=40,
        description="In mop-up, the least reading of a hotspot. The default is over the surface "
        "of a person or an animal.",
    )
    hotspot_rise_celsius: float = Field(
        default=15,
        gt=0,
        description="In mop-up, a hotspot's least rise over the ground on all its sides.",
    )

    @property
    def kelvin_scale(self) -> float | None:
        return self.kelvin_per_count or KELVIN_PER_COUNT.get(self.encoding or "")

    @property
    def needs_16_bits(self) -> bool:
        return self.encoding in get_args(Counts) or self.kelvin_scale is not None

    def encoded_as(self, encoding: Encoding | None) -> "ThermalSettings":
        """For a file that settles its own encoding. With None, these settings as they are."""
        own = {"encoding": encoding, "kelvin_per_count": None}
        return self.model_copy(update=own) if encoding else self

    @model_validator(mode="after")
    def _agree(self) -> "ThermalSettings":
        if self.kelvin_per_count and self.encoding not in (None, "raw", *KELVIN_PER_COUNT):
            raise ValueError(f"kelvin_per_count does not go with encoding {self.encoding}")
        if self.warm_celsius > self.fire_celsius:
            raise ValueError("warm_celsius must not be above fire_celsius")
        return self
