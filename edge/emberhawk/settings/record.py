"""Settings of the flight recorder."""

from pydantic import Field

from emberhawk.settings.section import FilePath, Section


class RecordSettings(Section):
    """What `run` keeps of a flight, for `scan`, `calibrate` and training."""

    dir: FilePath | None = Field(
        default=None,
        description="Where `run` records frames and telemetry, in one file for each start. Unset, "
        "nothing is recorded.",
    )
    max_mb: float = Field(
        default=20_000,
        gt=0,
        description="The room for all recordings. The oldest are deleted to stay within it, and "
        "one that fills it alone is ended.",
    )
    min_free_mb: float = Field(
        default=1000,
        ge=0,
        description="Recording ends when the disk has less room than this, which is left for the "
        "journal.",
    )
    rgb_hz: float = Field(
        default=5,
        ge=0,
        le=1000,
        description="The most frames a second to keep of each RGB camera, as JPEG.",
    )
    thermal_hz: float = Field(
        default=10,
        ge=0,
        le=1000,
        description="The most frames a second to keep of each thermal camera, without loss.",
    )
