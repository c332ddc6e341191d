"""Settings of the models: which run, how often, and on what."""

from typing import Literal

from pydantic import Field

from emberhawk.settings.section import FilePath, Score, Section

BackendName = Literal["tensorrt", "onnxruntime-tensorrt", "onnxruntime-cuda", "onnxruntime-cpu"]


class GateSettings(Section):
    """The cheap network that watches every RGB frame."""

    enabled: bool = Field(default=True, description="Whether the gate runs. It never has a veto.")
    threshold: Score | None = Field(
        default=None, description="The score from which it flags. Unset, the bundle's."
    )


class ScheduleSettings(Section):
    """How often the models look."""

    patrol_hz: float = Field(
        default=1,
        ge=1,
        le=1000,
        description="Looks a second at each camera's whole frame. It rises by itself when the"
        " ground passes quickly.",
    )
    burst_hz: float = Field(
        default=5,
        ge=1,
        le=1000,
        description="Looks a second after a flag or a sighting, and steps a second of the sweep.",
    )
    tiles_per_s: float | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="The sweep's budget: tiles that are examined each second, shared equally"
        " among the RGB cameras."
        " Unset, 6 on a CPU and 60 on a GPU. 0 leaves only the whole frame.",
    )
    hot_celsius: float = Field(
        default=90,  # an Orin starts to throttle itself at 99 °C
        description="From this board temperature, the gate, the sweep and bursts slow down.",
    )


class ModelSettings(Section):
    """Which models run, and on what."""

    bundle: FilePath | None = Field(
        default=None, description="A bundle's folder. Unset, the one that ships."
    )
    backend: Literal["auto", BackendName] = Field(
        default="auto", description="What computes the models. `auto` takes the fastest that works."
    )
    engine_cache: FilePath | None = Field(
        default=None,
        description="Where TensorRT engines are kept. Unset, `emberhawk` in `XDG_CACHE_HOME` or"
        " `~/.cache`.",
    )
    threads: int = Field(default=1, ge=1, le=256, description="ONNX Runtime's threads.")
