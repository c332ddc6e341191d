"""The sweep's budget, which is for the whole rig."""

from emberhawk.frames import Camera
from emberhawk.runtime.choice import CPU
from emberhawk.settings.perception import ScheduleSettings

CPU_TILES_PER_S = 6  # with the rest, this costs about twice what decoding 1080p does
GPU_TILES_PER_S = 60
CLAIM_LASTS_S = 3.0  # three patrols: a camera that has had no look for so long is dead or frozen


def rig_tiles_per_s(schedule: ScheduleSettings, backend: str) -> float:
    """The tiles that all cameras together may have examined each second."""
    if schedule.tiles_per_s is not None:
        return schedule.tiles_per_s
    return CPU_TILES_PER_S if backend == CPU else GPU_TILES_PER_S


class SweepBudget:
    """Shares the rig's tiles equally among the cameras that are sweeping just now."""

    def __init__(self, schedule: ScheduleSettings) -> None:
        self._schedule = schedule
        self._claimed_t: dict[Camera, float] = {}

    def claim(self, camera: Camera, t: float, backend: str) -> float:
        """This camera's tiles a second. It keeps its share for as long as it keeps claiming it."""
        self._claimed_t[camera] = t
        sweeping = sum(t - claimed_t <= CLAIM_LASTS_S for claimed_t in self._claimed_t.values())
        return rig_tiles_per_s(self._schedule, backend) / sweeping
