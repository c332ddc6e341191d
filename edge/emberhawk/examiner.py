"""The models, for still pictures of either kind and any encoding."""

from emberhawk.capture.stills import Still
from emberhawk.capture.units import check_unit
from emberhawk.frames import Camera
from emberhawk.messages import Sighting
from emberhawk.perception.blindness import Detail
from emberhawk.perception.models import Finder, Models, load_models
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.settings import Settings
from emberhawk.settings.cameras import Encoding
from emberhawk.settings.perception import GateSettings

NO_SKY_UNDER_DEG = -45  # a thermal camera that is pitched down further shows only ground
SHOWS_NOTHING = "nothing can be made out"


class StillExaminer:
    """Finds flame and smoke in stills. It loads each model when the first picture needs it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.model_copy(update={"gate": GateSettings(enabled=False)})
        self._models: dict[tuple[Camera, Encoding | None], Models] = {}

    def __call__(self, still: Still) -> list[Sighting]:
        if still.camera == "thermal":
            still.check_reader(self._settings.thermal)
            check_unit([still.pixels], self._settings.thermal.encoded_as(still.encoding))
        return self.finder_for(still)(still.pixels)

    def finder_for(self, still: Still) -> Finder:
        """The finder of this still's kind and encoding, told whether the sun could be in view."""
        finder = self.finder(still.camera, still.encoding)
        if isinstance(finder, ThermalFinder):
            pitch_deg = still.tags.gimbal[1] if still.tags.gimbal else None
            finder.may_see_sky = pitch_deg is None or pitch_deg >= NO_SKY_UNDER_DEG
        return finder

    def finder(self, camera: Camera, encoding: Encoding | None = None) -> Finder:
        return self.models(camera, encoding).finders[camera]

    def models(self, camera: Camera, encoding: Encoding | None = None) -> Models:
        """One camera's models. An `encoding` that a file states comes before the settings'."""
        if (camera, encoding) not in self._models:
            self._models[camera, encoding] = load_models(self._with_encoding(encoding), [camera])
        return self._models[camera, encoding]

    def _with_encoding(self, encoding: Encoding | None) -> Settings:
        thermal = self._settings.thermal.encoded_as(encoding)
        return self._settings.model_copy(update={"thermal": thermal})


def doubts_about(still: Still, find: Finder, sightings: list[Sighting]) -> list[str]:
    """Why a fire could have been missed in the still that `find` has just examined."""
    problems = find.problems() if isinstance(find, ThermalFinder) else []
    doubts = [problem.detail for problem in problems]
    if not sightings and Detail(still.pixels).blind:
        doubts.append(SHOWS_NOTHING)
    return doubts
