"""When a verdict no longer closes a fire: it covers only what was seen when it was given."""

import math

from emberhawk.fires.observation import SURE_M
from emberhawk.ground.job.geometry import metres_between
from emberhawk.ground.job.marks import Evidence, Verdict
from emberhawk.ground.job.reports import SAME_PASS_S, Report, seconds
from emberhawk.messages import Reading

# A reading varies with the range and the angle of a look, so a small rise is no news.
LEAST_RISE_CELSIUS = 50.0
RISE_SHARE = 0.5
AMBIENT_CELSIUS = 30.0  # taken for what was marked without a temperature
GROWTH_FACTOR = 2.0
LEAST_MOVE_M = 3.0
MEASURED_WITHIN_S = 2 * SAME_PASS_S  # a reading is renewed each minute while in view
NOT_RECORDED = "It was reported again after a mark whose evidence the first release did not keep."


def news_since(verdict: Verdict, seen: Evidence, report: Report) -> str | None:
    """What the report says that the person who closed it did not know, as a sentence."""
    is_own = seen.key.is_same(report.key)
    if is_own and report.fire.revision < seen.revision:
        return None
    is_same_revision = is_own and report.fire.revision == seen.revision
    if not seen.is_recorded:
        return None if is_same_revision else NOT_RECORDED
    news = _heated(seen, report) or _larger(seen, report)
    if is_same_revision:  # of which a slow link may have shown only a part
        return news
    news = news or _moved(seen, report)
    if verdict is Verdict.OUT:
        return _seen_again(seen, report) or news
    if verdict is Verdict.KNOWN:
        return news or _unmeasured_signs(seen, report) or _still_clipped(seen, report)
    return news or _other_signs(seen, report) or _still_clipped(seen, report)


def _heated(seen: Evidence, report: Report) -> str | None:
    """The highest reading shows a flare that has passed, and the latest what had cooled."""
    return (
        _hotter(seen.celsius, report.highest)
        or _newly_clipped(seen, report)
        or _hotter(seen.latest_celsius or seen.celsius, report.reading)
    )


def _hotter(marked_celsius: float | None, reading: Reading | None) -> str | None:
    before = AMBIENT_CELSIUS if marked_celsius is None else marked_celsius
    if reading is None or reading.celsius - before <= max(LEAST_RISE_CELSIUS, RISE_SHARE * before):
        return None
    marked = "with no temperature" if marked_celsius is None else f"at {marked_celsius:.0f} °C"
    return f"It has read {reading.celsius:.0f} °C, and was marked {marked}."


def _newly_clipped(seen: Evidence, report: Report) -> str | None:
    """A camera that clips at 140 °C reads a blaze as little hotter than an engine."""
    highest = report.highest
    if highest is None or not highest.is_lower_bound or seen.is_lower_bound:
        return None
    return f"It is now hotter than the camera can read, which is {highest.celsius:.0f} °C."


def _still_clipped(seen: Evidence, report: Report) -> str | None:
    """Nothing shows that it has not heated, so the verdict lasts for one pass."""
    reading = report.reading
    if reading is None or not reading.is_lower_bound or _is_same_pass(seen, report):
        return None
    return f"The camera reads no higher than {reading.celsius:.0f} °C, so it may have heated."


def _unmeasured_signs(seen: Evidence, report: Report) -> str | None:
    """Without a true reading, flame and smoke are the only signs that a source has heated."""
    if _is_measured(report):
        return None
    signs = sorted({"fire", "smoke"}.intersection(report.fire.labels).difference(seen.labels))
    if signs:
        return f"It shows {' and '.join(signs)}, and was marked without any."
    if "rgb" in report.fire.sensors and "rgb" not in seen.sensors:
        return "It shows flame or smoke in RGB, and was marked by its heat alone."
    return None


def _is_measured(report: Report) -> bool:
    """Whether a true reading goes with its last sighting. An undated one may be from its first."""
    reading = report.reading
    if reading is None or reading.is_lower_bound:
        return False
    if report.first is None or report.last is None:
        return True
    read_at = seconds(reading.time) if reading.time else report.first.time
    return report.last.time - read_at <= MEASURED_WITHIN_S


def _larger(seen: Evidence, report: Report) -> str | None:
    area_m2 = report.fire.area_m2
    if not area_m2:
        return None
    if not seen.area_m2:
        return "It has an outline now, and was marked as a spot."
    is_larger = area_m2 > GROWTH_FACTOR * seen.area_m2
    return "It has grown well past what was marked." if is_larger else None


def _moved(seen: Evidence, report: Report) -> str | None:
    """On a later pass, a number with a vague place or none may have gone to another fire."""
    position = report.fire.position
    is_same_pass = _is_same_pass(seen, report)
    if position is None:
        return None if is_same_pass else "It has no position, so it may not be what was marked."
    if seen.position is None:
        return None if is_same_pass else "It has a position now, and was marked without one."
    errors_m = math.hypot(seen.position.error_m, position.error_m)
    allowed_m = errors_m if is_same_pass else min(errors_m, SURE_M)
    width_m = math.sqrt(seen.area_m2 or 0)  # an outlined fire's position is any point inside it
    apart_m = metres_between(seen.position, position)
    if apart_m <= max(allowed_m + width_m, LEAST_MOVE_M):
        return None
    return f"It lies {apart_m:.0f} m from what was marked."


def _other_signs(seen: Evidence, report: Report) -> str | None:
    signs = [label for label in report.fire.labels if label not in seen.labels]
    signs += [f"the {name} camera" for name in report.fire.sensors if name not in seen.sensors]
    return f"There is new evidence since it was marked: {', '.join(signs)}." if signs else None


def _seen_again(seen: Evidence, report: Report) -> str | None:
    """By the aircraft's clock or its revisions, and never by the ground's clock alone."""
    is_later = bool(seen.last and report.last and report.last.time > seen.last.time)
    is_dated = report.fire.time and seen.last and not seen.last.heard
    if is_later or (report.active and not is_dated):
        return "It was seen again after it was marked as put out."
    return None


def _is_same_pass(seen: Evidence, report: Report) -> bool:
    if seen.last is None or report.last is None:
        return False
    return abs(report.last.time - seen.last.time) <= SAME_PASS_S
