"""The gate in stream mode: a running score of whether flame or smoke is in view."""

import math

import numpy as np

from emberhawk.frames import Array, Frame
from emberhawk.perception.tensors import squash, to_tensor
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

STATION_EVERY_S = 1.0  # a station is a look at full size, which tells the policy of the scene
DOUBT = 0.2  # with a score further than this from the threshold, only the cheap clips are allowed
EARLY_FRAMES = 0.2  # frames come a little early


class Gate:
    """Keeps a running `score` of whether one RGB camera shows flame or smoke.

    Its policy picks a clip's length, and when that much video has passed, the clip is read. Lengths
    count frames at the manifest's rate, so the score trails the newest frame by under half a second
    whatever the camera's rate.
    """

    def __init__(self, bundle: Bundle, backend: Backend, threshold: float | None = None) -> None:
        spec = bundle.manifest.gate
        self._spec = spec
        self._backbones = [backend.load(bundle, each.graph, spec.weights) for each in spec.actions]
        self._step = backend.load(bundle, spec.graph, spec.weights)
        self._threshold = spec.threshold if threshold is None else threshold
        self._state: Array = np.zeros((1, spec.state), np.float32)
        self._station: Array = np.zeros(0)
        self._station_t = -math.inf
        self._read_t = -math.inf
        self._action = 0
        self.score = 0.0

    @property
    def flagged(self) -> bool:
        return self.score >= self._threshold

    @property
    def not_before(self) -> float:
        """Earlier frames are of no use to it."""
        frames = self._spec.actions[self._action].frames
        return self._read_t + (frames - EARLY_FRAMES) / self._spec.rate_hz

    def watch(self, frame: Frame, slowdown: int = 1) -> None:
        """Take the next frame. Most frames cost nothing."""
        passed = (frame.t - self._read_t) * self._spec.rate_hz / slowdown + EARLY_FRAMES
        if passed >= self._spec.actions[self._action].frames:
            self._read(frame)

    def _read(self, frame: Frame) -> None:
        """Score a clip from its last frame alone, since a blend ghosts when the camera moves."""
        if frame.t - self._station_t >= STATION_EVERY_S:  # one pass serves as station and clip
            features = self._features(frame, 0)
            self._station = features
            self._station_t = frame.t
        else:
            features = self._features(frame, self._action)
        out = self._step({"features": features, "state": self._state, "station": self._station})
        self.score = float(out["score"].item())
        self._state = out["next_state"]
        in_doubt = abs(self.score - self._threshold) < DOUBT
        first_allowed = 0 if in_doubt else len(self._backbones) // 2
        self._action = first_allowed + int(out["policy"][0, first_allowed:].argmax())
        self._read_t = frame.t

    def _features(self, frame: Frame, action: int) -> Array:
        picture = squash(frame.pixels, self._spec.actions[action].size)
        return self._backbones[action]({"image": to_tensor(picture)[None]})["features"]
