"""Simulated flights through the real pipeline: real MAVLink bytes in, and a perfect detector."""

from dataclasses import replace

import cv2
import numpy as np
import rasterio

from emberhawk import Fire, Sighting, load_settings
from emberhawk.fires.incident import Incident
from emberhawk.frames import Frame
from emberhawk.geo.poses import JumpWatch
from emberhawk.links.codec import Codec
from emberhawk.messages import Stamper
from emberhawk.perception.models import Models
from emberhawk.pipeline import Pipeline
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import Eye, turned
from emberhawk.sim.scoring import in_world
from emberhawk.storage.evidence import entry_of, record_of
from emberhawk.telemetry.autopilot import AutopilotFeed

NO_BIAS = Bias()
SIZE = (320, 256)
UTC = 1_785_000_000.0


def write_terrain(path, world, half_m=700, cell_m=10, hole=None):
    """The world's heights in degrees, as a user's file would have them."""
    east = np.arange(-half_m, half_m + 1, cell_m)
    x, y = np.meshgrid(east, east[::-1])
    heights = world.height(x, y).astype(np.float32)
    if hole:
        heights[np.hypot(x - hole[0], y - hole[1]) < hole[2]] = -32768
    edge = half_m + cell_m / 2
    (north, west), (south, far) = world.lat_lon(-edge, edge), world.lat_lon(edge, -edge)
    transform = rasterio.transform.from_bounds(west, south, far, north, *heights.shape)
    shape = {"width": len(east), "height": len(east), "count": 1, "dtype": "float32"}
    with rasterio.open(
        path, "w", crs="EPSG:4326", transform=transform, nodata=-32768, **shape
    ) as file:
        file.write(heights, 1)
    return str(path)


def flames(eye, world, label="fire", fires=None):
    found = []
    fires = world.fires if fires is None else fires
    east, north = np.reshape([(fire.east, fire.north) for fire in fires], (-1, 2)).T
    points = np.column_stack([east, north, world.height(east, north)])
    for fire, point in zip(fires, points, strict=True):
        x, y, scale = eye.project(point)
        half = fire.radius_m * scale
        if scale > 0 and half < x < SIZE[0] - half and half < y < SIZE[1] - half:
            found.append(
                Sighting(label=label, score=0.9, box=(x - half, y - half, x + half, y + half))
            )
    return found


def stripes(step):
    """A picture with detail, so not a blind camera's, but with no corners to follow."""
    rows = (np.arange(SIZE[1])[:, None] + step) // 16 % 2 * 100 + step % 150
    return np.tile(rows.astype(np.uint8), SIZE[0])


def painted(world, rise):
    """Thermal pictures of level ground at about 20 °C, hotter by `rise(east, north)`."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in SIZE))

    def draw(eye, t):
        rays = eye.directions(x, y).astype(np.float32)
        reach = np.float32(world.base_m - eye.position[2]) / rays[..., 2]
        east, north = (np.float32(eye.position[axis]) + rays[..., axis] * reach for axis in (0, 1))
        ground = 20 + 2 * np.sin(east / 3) * np.sin(north / 4) + t % 1 / 10
        return (ground + rise(east, north)).astype(np.float32)

    return draw


def hot_patches(celsius):
    """What a thermal finder would box, at a tenth of its cost."""
    hot = (celsius >= 120).astype(np.uint8)
    _, labels = cv2.connectedComponents(cv2.dilate(hot, np.ones((5, 5), np.uint8)))
    found = []
    for label in np.unique(labels[hot > 0]):
        own = (labels == label) & (hot > 0)
        x, y, width, height = cv2.boundingRect(own.view(np.uint8))
        box, peak = (x, y, x + width, y + height), round(float(celsius[own].max()), 1)
        found.append(Sighting(label="fire", score=1, box=box, peak_celsius=peak))
    return found


class Aircraft:
    """`see` takes the true camera and gives sightings. Its frames show nothing of them.

    With `draw`, which takes the true camera and the time, `find` is given its pictures instead.
    """

    may_fail = False

    def __init__(
        self,
        world,
        see=None,
        profile="patrol",
        camera="rgb",
        record=None,
        draw=None,
        find=hot_patches,
        **sections,
    ):
        own = {"hfov_deg": 55, "delay_s": 0} | sections.pop(camera, {})  # None unsets a key
        sections = {camera: own, "mount": {"pitch_deg": -90}, **sections}
        self.settings = load_settings(profile=profile, **sections)
        self.world, self.camera, self.t, self.messages = world, camera, 0.0, []
        self.see = see or (lambda eye: flames(eye, world))
        self.draw, self.find = draw, find if draw else lambda _: self.see(self.eye)
        models = Models("script", {camera: lambda pixels: self.find(pixels)})
        self.stamp = Stamper("hawk-1")
        self.pipeline = Pipeline(self.settings, models, self.stamp, record)
        self._feed, self._codec = (
            AutopilotFeed(self.pipeline.locator, self.settings.mount, None),
            Codec(),
        )

    def fly(
        self,
        flight,
        seconds,
        bias=NO_BIAS,
        aim=None,
        hfov=55,
        lag_s=0,
        extra=None,
        streams=True,
        glitch=None,
        fps=5,
    ):
        """`aim` gives the camera's true axes from the state; `extra` gives more MAVLink bytes.

        `glitch` gives, for each instant, how far east and north the GPS is off.
        """
        autopilot, start = Autopilot(self.world, flight, bias, UTC), self.t
        autopilot.booted_s_ago += start
        self.pipeline.locator.poses.jumps = JumpWatch()  # a test's flights need not join up
        if streams:
            autopilot.intervals |= {"GLOBAL_POSITION_INT": 0.1, "ATTITUDE": 0.1}
        for step in range(round(seconds * 10)):
            self.t, elapsed = start + step / 10, step / 10
            if glitch:
                autopilot.bias = replace(bias, east=glitch(elapsed)[0], north=glitch(elapsed)[1])
            for message in self._codec.parse(
                autopilot.speak(elapsed) + (extra(elapsed) if extra else b"")
            ):
                self._feed.hear(message, self.t)
            if step % round(10 / fps) == 1:
                state = flight(elapsed - lag_s)
                axes = aim(state) if aim else turned(state.axes(), 0, self.settings.mount.pitch_deg)
                self.eye = self.eye_at(state, axes, hfov)
                pixels = self.draw(self.eye, self.t) if self.draw else stripes(step)
                self.messages += self.pipeline.feed(Frame(self.camera, step, self.t, pixels))
        self.t += 0.1
        assert self.may_fail or not self.pipeline.fires.problems()
        return self

    def eye_at(self, state, axes, hfov=55):
        return Eye(state.position, axes, hfov, SIZE)

    def land(self):
        self.messages += self.pipeline.finish(self.t)
        return self

    def standing(self):
        return [fire for fire in self.fires() if fire.state in ("active", "unseen")]

    def ground(self, geometry):
        return in_world(geometry, self.world)

    def fires(self):
        return list({m.id: m for m in self.messages if isinstance(m, Fire)}.values())

    def resume(self, earlier):
        """Take up another aircraft's fires, as from its journal."""
        records = earlier.pipeline.registry.records.values()
        fires = [record_of(entry_of(record), None) for record in records]
        self.pipeline.begin(Incident(earlier.pipeline.registry.incident, fires))
        return self

    def miss(self, fire, blaze=None):
        blaze = blaze or self.world.fires[0]
        found = self.world.east_north(fire.position.lat, fire.position.lon)
        return float(np.hypot(*(found - [blaze.east, blaze.north])))
