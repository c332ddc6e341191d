"""Settings that put a fire on the map: the mount, the terrain, and their errors."""

from typing import Literal

from pydantic import Field

from emberhawk.settings.section import Angle, FilePath, Section, Sigma


class MountSettings(Section):
    """Where the cameras point, unless one has a `mount` of its own.

    Without `kind`, `pitch_deg` or a gimbal, that is unknown.
    """

    kind: Literal["fixed", "gimbal"] = Field(
        default="fixed",
        description="Whether the cameras are fixed to the airframe, or on a gimbal that reports "
        "its angles. With neither this nor `pitch_deg`, a gimbal is followed if one reports, and "
        "otherwise no direction is assumed.",
    )
    yaw_deg: Angle = Field(default=0, description="A fixed mount's turn to the right of the nose.")
    pitch_deg: Angle = Field(
        default=-90,
        description="A fixed mount's tilt: 0 looks ahead, and -90 straight down with the top of "
        "the picture towards the nose.",
    )
    roll_deg: Angle = Field(default=0, description="A fixed mount's clockwise roll.")
    mount_status_frame: Literal["body", "horizon"] = Field(
        default="body",
        description="What the pitch and roll of an older gimbal's `MOUNT_STATUS` count from.",
    )
    gimbal_frame: Literal["body", "heading", "earth"] | None = Field(
        default=None,
        description="What the gimbal's reported angles are measured from, whatever its flags say: "
        "the airframe (body), the horizon and the nose (heading), or the horizon and north "
        "(earth). Unset, the flags and the sender decide, and the radius covers what stays in "
        "doubt.",
    )

    @property
    def stated(self) -> bool:
        return bool({"kind", "pitch_deg"} & self.model_fields_set)


class TerrainSettings(Section):
    """The ground's height."""

    file: FilePath | None = Field(
        default=None, description="A GeoTIFF of heights above mean sea level, in any projection."
    )
    offset_m: float = Field(
        default=0,
        ge=-10_000,
        le=10_000,
        description="Added to the file's heights. For ellipsoidal heights, give minus the local "
        "geoid height.",
    )
    home_alt_m: float | None = Field(
        default=None,
        ge=-500,
        le=10_000,
        description="The take-off point's height above sea level, for logs that lack it.",
    )
    slope: float = Field(
        default=0.1,
        ge=0,
        le=2,
        description="The usual rise over run of ground whose height is unknown. Radii allow for "
        "three times as much.",
    )


class ErrorSettings(Section):
    """One standard deviation of each error that goes into a fire's radius."""

    position_m: Sigma = Field(default=2, description="Of the GPS position, east and north.")
    height_m: Sigma = Field(default=2, description="Of the aircraft's height.")
    terrain_m: Sigma = Field(default=1.5, description="Of the terrain file's heights.")
    tilt_deg: float = Field(default=0.6, gt=0, le=20, description="Of the camera's pitch and roll.")
    heading_deg: float = Field(default=2.5, gt=0, le=45, description="Of the camera's heading.")
    timing_s: Sigma = Field(
        default=0.05, description="Of a frame's time, once the camera's `delay_s` is given."
    )


class FireSettings(Section):
    """What makes one fire, and how far off one is placed."""

    same_fire_m: float = Field(
        default=6,
        ge=0,
        le=10_000,
        description="On patrol, flames with no more than this much clear ground between them are "
        "one fire. Heat further from an outline is a spot fire.",
    )
    max_range_m: float = Field(
        default=1500,
        ge=10,
        le=10_000,
        description="A fire further off than this gets a bearing, and no position.",
    )
    unaimed_radius_m: float = Field(
        default=3000,
        gt=0,
        le=100_000,
        description="The radius round the aircraft that is given for a fire while the camera's "
        "direction is unknown.",
    )
