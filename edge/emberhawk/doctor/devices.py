"""Checks of the cameras, the autopilot and the terrain, made by using them as the service does."""

import time
from collections.abc import Iterator

from emberhawk.capture.reader import Reader
from emberhawk.capture.sources import open_source
from emberhawk.doctor.computer import check_clock
from emberhawk.doctor.finding import Finding, fail, ok, warn
from emberhawk.errors import InputError
from emberhawk.frames import Camera
from emberhawk.geo.locator import Locator
from emberhawk.links.streams import ESSENTIAL, SLOW_SHARE
from emberhawk.links.vehicle import Vehicle
from emberhawk.perception.models import Models
from emberhawk.settings import Settings
from emberhawk.waiting import Flag

LEAST_S = 2.0  # to measure rates over
REMEDIES = {
    "no_position": "give the GPS a view of the sky, and wait for a 3D fix",
    "no_direction": "have the gimbal report its attitude, or set mount.kind to fixed",
    "off_terrain": "use a terrain file that covers the area",
    "under_terrain": "set terrain.offset_m to bring its heights to mean sea level",
    "terrain_unusable": "set terrain.file to a GeoTIFF of heights, and install the terrain extra",
    "calibration_unusable": "mend the calibration file, or set hfov_deg instead",
}


def check_devices(
    settings: Settings, cameras: list[Camera], models: Models, seconds: float
) -> Iterator[Finding]:
    stop, locator, vehicle = Flag(), Locator(settings, cameras), None
    readers = [Reader(c, settings.camera(c), open_source, stop, lambda: None) for c in cameras]
    if endpoint := settings.mavlink.endpoint:
        try:
            vehicle = Vehicle(endpoint, settings, locator, stop)
        except InputError as error:
            yield fail("autopilot", str(error), "mend mavlink.signing_key_file")
    else:
        yield warn("autopilot", "not set, so fires get no position", "set mavlink.endpoint")
    threads = [*readers, *([vehicle.link] if vehicle else [])]
    for thread in threads:
        thread.start()
    try:
        _wait(readers, vehicle, seconds)
        found = [check_clock(vehicle.listen() if vehicle else None)]
        found += _check_autopilot(vehicle) if vehicle else []
        found += _check_location(locator, settings, bool(vehicle and vehicle.rates()))
        yield from (_check_camera(reader, models) for reader in readers)
        yield from found
    finally:
        stop.set()
        for thread in threads:
            thread.join(1)


def _wait(readers: list[Reader], vehicle: Vehicle | None, seconds: float) -> None:
    """Until everything flows, or the time is up."""
    start = time.monotonic()
    while (now := time.monotonic()) < start + seconds:
        heard = not vehicle or (vehicle.listen() is not None and not _slow_streams(vehicle))
        seen = all(reader.inbox.status(now).fps or reader.ended for reader in readers)
        if heard and seen and now >= start + LEAST_S:
            return
        time.sleep(0.1)


def _check_camera(reader: Reader, models: Models) -> Finding:
    camera, now, frames = reader.camera, time.monotonic(), reader.inbox.take()
    if (problem := reader.problem(now)) and not reader.ended:
        remedy = f"check its cable and {camera}.source, and stop whatever else has it open"
        return fail(camera, problem.text.removeprefix(f"{camera}: "), remedy)
    last = frames[-1].pixels
    try:
        found = models.finders[camera](last) if camera in models.finders else []
    except InputError as error:
        return fail(camera, str(error), "set thermal.encoding to what the camera sends")
    text = f"{last.shape[1]} x {last.shape[0]} at {reader.inbox.status(now).fps:g} fps"
    if len(frames) > 1 and all(frame.pixels.tobytes() == last.tobytes() for frame in frames):
        remedy = "take off the lens cap; if it stays so, power the camera off and on"
        return warn(camera, f"{text}, but the frames are all the same", remedy)
    return ok(camera, text + "".join(sorted({f", sees {each.label}" for each in found})))


def _slow_streams(vehicle: Vehicle) -> list[str]:
    rates = vehicle.rates()
    return [name for name, wanted in ESSENTIAL.items() if rates.get(name, 0) < SLOW_SHARE * wanted]


def _check_autopilot(vehicle: Vehicle) -> list[Finding]:
    if problem := vehicle.link.problem:
        remedy = "check mavlink.endpoint; a serial port needs the dialout group"
        return [fail("autopilot", problem.text.removeprefix("mavlink: "), remedy)]
    if not (rates := vehicle.rates()):
        remedy = "check the wiring, the baud rate, and that the autopilot's port speaks MAVLink 2"
        return [fail("autopilot", "no autopilot is heard", remedy)]
    text = ", ".join(f"{name} at {rates.get(name, 0):.0f} Hz" for name in ESSENTIAL)
    if _slow_streams(vehicle):
        remedy = "check the wire to the autopilot's RX, and raise the baud rate to 115200 or more"
        return [fail("autopilot", f"too slow: {text}", remedy)]
    return [ok("autopilot", text)]


def _check_location(locator: Locator, settings: Settings, heard: bool) -> list[Finding]:
    """No fix is only a warning, since boards are checked indoors."""
    found = [
        (warn if problem.code == "no_position" else fail)(check, text, REMEDIES[problem.code])
        for problem in locator.problems(time.monotonic())
        for check, _, text in [problem.text.partition(": ")]
        if problem.code in REMEDIES and (heard or problem.code != "no_position")
    ]
    if not any(finding.check == "terrain" for finding in found):
        found.append(
            ok("terrain", settings.terrain.file or "no file; the ground is taken as level")
        )
    return found
