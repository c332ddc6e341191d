"""The real pipeline round models that answer as a test tells them to."""

import numpy as np

from emberhawk import Fire, Settings, Sighting
from emberhawk.frames import Frame
from emberhawk.messages import Stamper
from emberhawk.perception.models import Models
from emberhawk.pipeline import Pipeline
from scenes import meadow

GROUND = meadow(240, 1600)


def seen(x, y=120, label="fire", score=0.8, size=20, **more):
    return Sighting(
        label=label,
        score=score,
        box=(x - size / 2, y - size / 2, x + size / 2, y + size / 2),
        **more,
    )


def nothing(t):
    return []


class Rig:
    """`rgb`, `thermal` and `flag` are functions of time."""

    def __init__(self, rgb=nothing, thermal=nothing, flag=lambda t: False, settings=None):
        self.t, self.score, self._flag, self.messages = 0.0, 0.0, flag, []
        self.flagged = False
        finders = {"rgb": lambda _: rgb(self.t), "thermal": lambda _: thermal(self.t)}
        models = Models("script", finders, {"rgb": self}, {"rgb": {"fire": 0.4, "smoke": 0.4}}, 0.3)
        self.pipeline = Pipeline(settings or Settings(), models, Stamper("hawk-1"))

    def watch(self, frame, slowdown):
        self.flagged = self._flag(frame.t)

    def fly(self, seconds, fps=30, cameras=("rgb",), pan=lambda t: 0, frozen=False):
        """`pan` is how many pixels the camera has moved to the right."""
        for index in range(round(seconds * fps)):
            self.t = index / fps
            left = round(pan(self.t))
            pixels = np.array(GROUND[:, left : left + 320])
            pixels[0, 0, :2] = 0 if frozen else divmod(index, 256)
            for camera in cameras:
                self.messages += self.pipeline.feed(Frame(camera, index, self.t, pixels))
        return self

    def looks(self, camera="rgb"):
        return np.array(
            [m.t for m in self.messages if m.type == "detection" and m.camera == camera]
        )

    def fires(self):
        return [message for message in self.messages if message.type == "fire"]

    def ids(self):
        return sorted({fire.id for fire in self.fires()})


def fire(number, **fields):
    place = {"lat": 39.76012 + number * 1e-4, "lon": -121.62188, "alt_msl_m": 541, "error_m": 6.2}
    usual = {
        "incident": "5b1e77c0",
        "id": number,
        "revision": 1,
        "sensors": ["thermal"],
        "labels": ["fire"],
    }
    return Fire.model_validate(
        {**Stamper("hawk-1")(0), **usual, "score": 0.93, "position": place} | fields
    )
