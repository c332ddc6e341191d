"""Lays each camera's frames on the ground, in the way that suits it."""

import math
from collections.abc import Sequence

import numpy as np

from emberhawk.capture.thermal import decode_heat
from emberhawk.fires.grouping import LEAST_OUTLINED_M
from emberhawk.fires.heat.cells import CELL_M
from emberhawk.fires.heat.ground_image import Box, GroundImage, project
from emberhawk.fires.heat.picture_heat import Ambient, PictureHeat, rgb_heat, thermal_heat
from emberhawk.frames import Frame
from emberhawk.geo.alignment import picture_scale
from emberhawk.geo.plane import Plane
from emberhawk.geo.view import View
from emberhawk.messages import Sighting
from emberhawk.settings import Settings
from emberhawk.settings.cameras import ThermalSettings

THERMAL_MAPS_FOR_S = 3.0
AMBIENT_EVERY_S = 2.0
BOX_SURROUNDINGS = 0.15  # of the picture: ground this near a flame's box was examined with it
TOO_NARROW_M = LEAST_OUTLINED_M - 2 * CELL_M  # for an outline, however it falls on the cells


class HeatProjector:
    """Turns frames into ground images, and learns how warm the day's fire-free ground is."""

    def __init__(self, settings: Settings, padding_cells: float) -> None:
        self._thermal = {
            camera: own for camera, own in settings.rig.items() if isinstance(own, ThermalSettings)
        }
        self._settings = settings
        self._padding_cells = padding_cells
        self._ambient = {camera: Ambient(own) for camera, own in self._thermal.items()}
        self._ambient_t = dict.fromkeys(self._thermal, -math.inf)
        self._thermal_t = dict.fromkeys(self._thermal, -math.inf)

    def is_rough(self, frame: Frame, view: View) -> bool:
        """Whether it is RGB, while a thermal camera maps that way. Ask once for each look."""
        if frame.camera in self._thermal:
            if view.footprint is not None:
                self._thermal_t[frame.camera] = frame.t
            return False
        mapping = [c for c, t in self._thermal_t.items() if frame.t - t < THERMAL_MAPS_FOR_S]
        return any(picture_scale(self._settings, camera, frame.camera) for camera in mapping)

    def project(
        self,
        frame: Frame,
        view: View,
        plane: Plane,
        flames: Sequence[Sighting],
        examined: Sequence[Box],
        near_outline: bool,
    ) -> GroundImage | None:
        """The frame's heat on the ground. None unless it is wide, or `near_outline`."""
        own = self._thermal.get(frame.camera)
        if own:
            heat = decode_heat(frame.pixels, own)
            picture = thermal_heat(heat, flames, own, self._ambient[frame.camera])
        else:
            picture = rgb_heat(frame.pixels, flames)
            margins = BOX_SURROUNDINGS * view.size[0] * np.array([-1, -1, 1, 1])
            examined = [*examined, *(tuple(flame.box + margins) for flame in flames)]
        if not near_outline and _is_narrow(picture, view):
            return None
        return project(picture, view, plane, examined, self._padding_cells)

    def learn_ambient(self, frame: Frame) -> None:
        """Take a frame that shows no fire."""
        own = self._thermal.get(frame.camera)
        if own and frame.t - self._ambient_t[frame.camera] >= AMBIENT_EVERY_S:
            self._ambient_t[frame.camera] = frame.t
            heat = decode_heat(frame.pixels, own)
            if heat.unit == "celsius":
                self._ambient[frame.camera].learn(heat.values)


def _is_narrow(picture: PictureHeat, view: View) -> bool:
    corners = view.ground_points(picture.corners() * view.size)
    return math.hypot(*np.ptp(corners, axis=0)) < TOO_NARROW_M
