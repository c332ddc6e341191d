"""A recording of passes over one spot, by a rig that is not quite as its settings say."""

import math

import cv2
import numpy as np

from emberhawk import load_settings
from emberhawk.links.codec import Codec
from emberhawk.recordings import settings_to_keep
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import Eye, straight, turned
from emberhawk.sim.world import World
from emberhawk.storage.recording import Item, RecordingWriter, encode_frame
from scenes import meadow, texture

WORLD = World(hills_m=0)
SIZE = (320, 256)
DELAY_S, ANGLES, HFOV = 0.4, (3, -3, 3), 47
GAP_S = 5
# Each pass's heading, speed, and distance to the right of the spot.
GOOD = [(0, 5, 20), (180, 15, 20), (90, 15, -20), (270, 5, -20)]
GROUND = np.uint16(28_800 + 600 * texture(*SIZE[::-1]))


def picture(camera, eye, spots, noise):
    pixels = np.roll(GROUND, noise, 1) if camera == "thermal" else meadow(*SIZE[::-1])
    for spot in spots:
        x, y, _ = eye.project(WORLD.point(*spot))
        middle = (round(16 * (x - 0.5)), round(16 * (y - 0.5)))
        cv2.circle(pixels, middle, 48, 45_000 if camera == "thermal" else (0, 90, 255), -1, 8, 4)
    return pixels


def record(path, passes, camera="thermal", pitch=-90, spots=((0, 0),), sway_deg=1, hfov_deg=50):
    settings = load_settings(mount={"pitch_deg": pitch}, **{camera: {"hfov_deg": hfov_deg}})
    kept = settings_to_keep(settings)
    kept.setdefault("thermal", {})["encoding"] = "centikelvin"
    writer = RecordingWriter(path, kept)
    start_s, ahead_m = 0, 80 / math.tan(math.radians(-pitch))
    for number, (heading, speed, aside_m) in enumerate(passes):
        forward = np.array([math.sin(math.radians(heading)), math.cos(math.radians(heading))])
        entry = aside_m * np.array([forward[1], -forward[0]]) - forward * (
            ahead_m + (25 + 3 * speed if speed else 0)
        )
        leg = straight(WORLD.point(*entry, 80), heading, speed, sway_deg)
        drift = np.random.default_rng(number).normal(0, 0.3, 2)
        bias = Bias(east=drift[0], north=drift[1], height=1, noise=0.15)
        autopilot = Autopilot(WORLD, lambda t, leg=leg, t0=start_s: leg(t - t0), bias, 1.785e9)
        autopilot.intervals |= {"GLOBAL_POSITION_INT": 0.1, "ATTITUDE": 0.1}
        seconds = 4 + (50 / speed if speed else 10)
        for step in range(round(seconds * 10)):
            t = start_s + step / 10
            for message in Codec().parse(autopilot.speak(t)):
                writer.add("mavlink", Item(t, 0, bytes(message.get_msgbuf())))
            if step % 2 and step > 25:
                state = leg(step / 10 - DELAY_S)
                eye = Eye(
                    state.position, turned(turned(state.axes(), 0, pitch), *ANGLES), HFOV, SIZE
                )
                content = encode_frame(camera, picture(camera, eye, spots, step))
                writer.add(camera, Item(t, step, content))
        start_s += seconds + GAP_S
    writer.close()
    return path
