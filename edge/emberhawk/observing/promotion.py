"""On patrol, what is merely bright in auto-gain video needs more evidence to count as fire."""

from collections import deque
from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

from emberhawk.fires.tracks import Track, Tracker, gaps
from emberhawk.frames import Camera
from emberhawk.geo.alignment import picture_scale
from emberhawk.messages import Sighting
from emberhawk.perception.flicker import flickers
from emberhawk.settings import Settings

GLOWS = 8  # looks in which flicker is sought
SAME_PLACE = 0.05  # in widths of the RGB frame: two cameras are never aligned exactly
SAME_TIME_S = 1.2


class HotspotJudge:
    """Decides which of a thermal camera's hotspots are fire.

    One is if it flickers, or if an RGB camera that looks the same way sees fire or smoke there.
    """

    def __init__(
        self, camera: Camera, settings: Settings, trackers: Mapping[Camera, Tracker]
    ) -> None:
        self._glows: WeakKeyDictionary[Track, deque[float]] = WeakKeyDictionary()
        self._witnesses: list[tuple[Tracker, float]] = []  # with the scale onto each one's picture
        for other, tracker in trackers.items():
            scale = picture_scale(settings, camera, onto=other)
            if scale and settings.camera(other).kind == "rgb":
                self._witnesses.append((tracker, scale))

    def admit(self, track: Track, glow: Callable[[Sighting], float]) -> Sighting | None:
        """The track's sighting as it should count, or None while it does not."""
        glows = self._glows.setdefault(track, deque(maxlen=GLOWS))
        glows.append(glow(track.sighting))
        if track.sighting.label != "hotspot":
            return track.sighting
        if flickers(glows) or self._is_seen_in_rgb(track):
            return track.sighting.model_copy(update={"label": "fire"})
        return None

    def _is_seen_in_rgb(self, thermal: Track) -> bool:
        for tracker, scale in self._witnesses:
            for rgb in tracker.tracks:
                near = gaps(thermal.box * scale, rgb.box[None])[0] <= SAME_PLACE
                if near and thermal.seen_t - rgb.seen_t <= SAME_TIME_S:
                    return True
        return False
