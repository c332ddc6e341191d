"""Checks of one camera: its frames, and whether its aim has been measured."""

import time

from emberhawk.capture.reader import Reader
from emberhawk.doctor.finding import Finding, fail, ok, warn
from emberhawk.errors import InputError
from emberhawk.frames import Camera
from emberhawk.geo.locator import CALIBRATED_KEYS
from emberhawk.perception.blindness import Detail
from emberhawk.perception.models import Models
from emberhawk.settings.cameras import CameraSettings, section_of


def check_camera(reader: Reader, models: Models) -> Finding:
    camera = reader.camera
    section = section_of(camera)
    now = time.monotonic()
    frames = reader.inbox.take()
    problem = reader.problem(now)
    if problem and not reader.ended:
        remedy = f"check its cable and {section}.source, and stop whatever else has it open"
        return fail(camera, problem.detail, remedy)
    last = frames[-1].pixels
    try:
        found = models.finders[camera](last) if camera in models.finders else []
    except InputError as error:
        return fail(camera, str(error), f"set {section}.encoding to what the camera sends")
    text = f"{last.shape[1]} x {last.shape[0]} at {reader.inbox.status(now).fps:g} fps"
    if Detail(last).blind and not found:
        remedy = "take off the lens cap, and point the camera at a lit, ordinary scene"
        return fail(camera, f"{text}, but the picture shows nothing", remedy)
    if len(frames) > 1 and all(frame.pixels.tobytes() == last.tobytes() for frame in frames):
        remedy = "power the camera off and on"
        return warn(camera, f"{text}, but the frames are all the same", remedy)
    return ok(camera, text + "".join(sorted({f", sees {each.label}" for each in found})))


def check_calibration(camera: Camera, settings: CameraSettings) -> Finding:
    """`calibrate` prints all four keys, which nobody sets by eye."""
    if settings.model_fields_set >= CALIBRATED_KEYS:
        return ok("calibration", f"the {camera} camera's delay and angles are set")
    text = f"the {camera} camera has never been calibrated, so radii are wide and spots may double"
    return warn("calibration", text, "record a few passes over a spot, and run emberhawk calibrate")
