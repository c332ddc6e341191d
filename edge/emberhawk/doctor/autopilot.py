"""Checks of the autopilot's link, and of what places a fire."""

import time

from emberhawk import board
from emberhawk.doctor.finding import Finding, fail, ok, warn
from emberhawk.geo.locator import Locator
from emberhawk.links.mavlink_link import MavlinkLink
from emberhawk.links.streams import ESSENTIAL, SLOW_SHARE
from emberhawk.settings import Settings
from emberhawk.settings.links import MAVLINK_SERIAL, MavlinkSettings

UART_REMEDY = (
    "switch the port's DMA off with the device-tree overlay from "
    "github.com/jetsonhacks/jetson-orin-uart, and reboot; or use a USB serial adapter"
)
PORT_REMEDY = "check mavlink.endpoint; a serial port needs the dialout group"
LINK_REMEDIES = {"signature_refused": "give the autopilot the key in mavlink.signing_key_file"}
REMEDIES = {
    "no_position": "give the GPS a view of the sky, and wait for a 3D fix",
    "no_direction": "have the gimbal report its attitude, or set pitch_deg under [mount]",
    "off_terrain": "use a terrain file that covers the area",
    "under_terrain": "set terrain.offset_m to bring its heights to mean sea level",
    "heights_disagree": "check terrain.home_alt_m, and terrain.offset_m for the file's datum",
    "terrain_unusable": "set terrain.file to a GeoTIFF of heights, and install the terrain extra",
    "calibration_unusable": "mend the calibration file, or set hfov_deg instead",
}
ONLY_WARNINGS = ("no_position", "heights_disagree")  # boards are checked indoors


def is_flowing(link: MavlinkLink) -> bool:
    return link.listen() is not None and not _is_slow(link.rates())


def check_autopilot(link: MavlinkLink, settings: MavlinkSettings) -> list[Finding]:
    finding = _check_link(link)
    verdict = fail if finding.state == "fail" else warn
    matches = map(MAVLINK_SERIAL.fullmatch, settings.endpoints)
    ports = [match[1] for match in matches if match]
    faulty_ports = [
        verdict("uart", f"{port}: JetPack 6.2.2 zeroes the start of each reception", UART_REMEDY)
        for port in ports
        if board.uart_zeroes_input(port)
    ]
    found = [finding, *faulty_ports]
    if settings.insecure and not settings.signing_key_file:
        text = "anyone who reaches its port can feed it positions"
        found.append(warn("autopilot", text, "set mavlink.signing_key_file"))
    for problem in link.problems():
        if problem.code == "gimbal_frame_unknown":
            found.append(warn("location", problem.detail, "set mount.gimbal_frame"))
    return found


def check_location(locator: Locator, settings: Settings, heard: bool) -> list[Finding]:
    found = []
    for problem in locator.problems(time.monotonic()):
        if problem.code in REMEDIES and (heard or problem.code != "no_position"):
            verdict = warn if problem.code in ONLY_WARNINGS else fail
            check = problem.subject or "location"
            found.append(verdict(check, problem.detail, REMEDIES[problem.code]))
    used = [camera for camera, own in settings.rig.items() if own.source]
    stated = all(settings.mount_of(camera).stated for camera in used)
    unaimed = heard and not (stated or locator.gimbal_heard)
    if unaimed and not any(finding.remedy == REMEDIES["no_direction"] for finding in found):
        text = "no gimbal reports, and [mount] does not say where the camera points"
        found.append(fail("location", text, REMEDIES["no_direction"]))
    if not any(finding.check == "terrain" for finding in found):
        text = settings.terrain.file or "no file; the ground is taken as level"
        found.append(ok("terrain", text))
    return found


def _is_slow(rates: dict[str, float]) -> bool:
    return any(rates.get(name, 0) < SLOW_SHARE * wanted for name, wanted in ESSENTIAL.items())


def _check_link(link: MavlinkLink) -> Finding:
    for problem in link.problems():
        if problem.subject == link.name:
            return fail("autopilot", problem.detail, LINK_REMEDIES.get(problem.code, PORT_REMEDY))
    rates = link.rates()
    if not rates:
        remedy = "check the wiring, the baud rate, and that the autopilot's port speaks MAVLink 2"
        return fail("autopilot", "no autopilot is heard", remedy)
    text = ", ".join(f"{name} at {rates.get(name, 0):.0f} Hz" for name in ESSENTIAL)
    if _is_slow(rates):
        remedy = "check the wire to the autopilot's RX, and raise the baud rate to 115200 or more"
        return fail("autopilot", f"too slow: {text}", remedy)
    return ok("autopilot", text)
