"""Checks of the disk, the clock and the temperature."""

import time
from tempfile import TemporaryFile

from emberhawk import board
from emberhawk.doctor.finding import Finding, fail, ok, warn
from emberhawk.errors import InputError
from emberhawk.settings import Settings
from emberhawk.storage.folder import journal_folder, latest_journal
from emberhawk.storage.space import free_mb, nearest_folder

FLIGHT_MB = 100  # 2,000 fires with their pictures
WARM_DEGREES = 10
MAX_SKEW_S = 60


def check_storage(settings: Settings) -> Finding:
    folder = journal_folder(settings)
    min_free_mb = settings.storage.min_free_mb
    try:
        with TemporaryFile(dir=nearest_folder(folder)):
            free = free_mb(folder)
        journal = latest_journal(folder)
        incident = journal.read() if journal else None
        fires = len(incident.fires) if incident else 0
    except OSError as error:
        remedy = "make it a folder that the service's user may write to"
        return fail("storage", f"{folder}: {error.strerror}", remedy)
    except InputError as error:
        return fail("storage", str(error), "start the next journal with: emberhawk incident new")
    text = f"{folder}: {free:,.0f} MB free, {fires} fires in the last incident"
    if free >= min_free_mb + FLIGHT_MB:
        return ok("storage", text)
    verdict = fail if free < min_free_mb else warn
    return verdict("storage", text, "copy old journals off the board, and delete them")


def check_clock(utc_offset: float | None) -> Finding:
    """`utc_offset` is the autopilot's UTC minus the monotonic clock."""
    if utc_offset is None:
        text = "no GPS time, so messages carry no UTC and an incident never ends by itself"
        return warn("clock", text, "connect the autopilot, and give its GPS a view of the sky")
    skew = time.time() - time.monotonic() - utc_offset
    if abs(skew) > MAX_SKEW_S:
        text = f"the board is {skew:+,.0f} s from GPS time, which affects only the log's dates"
        return warn("clock", text, "set the board's clock, or fit a battery for it")
    return ok("clock", "the board agrees with GPS time")


def check_temperature(hot_celsius: float) -> Finding:
    reading = board.temperature(hot_celsius)
    if reading is None:
        return ok("temperature", "this computer reports none")
    text = f"{reading.celsius:.0f} °C"
    if reading.headroom > WARM_DEGREES:
        return ok("temperature", text)
    verdict = warn if reading.headroom > 0 else fail
    return verdict("temperature", text, "check the fan and the airflow, and keep it out of the sun")
