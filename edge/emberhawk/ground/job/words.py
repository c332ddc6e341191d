"""A place in words, the same on the page, in exports and in TAK."""

import math
import re
from collections.abc import Collection

from emberhawk.ground.job.marks import Mark, Verdict
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import Moment, iso, seconds
from emberhawk.ground.job.status import PlaceStatus
from emberhawk.messages import Growth, Reading

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
HECTARE_M2 = 10_000.0
ACRE_M2 = 4046.8564224
LEAST_IN_HECTARES_M2 = 1000
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def printable(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def temperature(reading: Reading | None) -> str:
    if reading is None:
        return ""
    return f"{'≥ ' * reading.is_lower_bound}{reading.celsius:.0f} °C"


def short_area(area_m2: float) -> str:
    if area_m2 < LEAST_IN_HECTARES_M2:
        return f"{area_m2:.0f} m²"
    return f"{area_m2 / HECTARE_M2:,.1f} ha"


def area(area_m2: float) -> str:
    acres = area_m2 / ACRE_M2
    return f"{short_area(area_m2)} ({acres:,.{2 if acres < 1 else 1}f} acres)"


def size(place: Place) -> str:
    """Short. An edge that was not seen makes it a least size."""
    if place.shape is None:
        return ""
    return "≥ " * (not place.shape.unseen_edge.is_empty) + short_area(place.shape.area_m2)


def growth(grown: Growth) -> str:
    direction = COMPASS[round(grown.azimuth_deg / 45) % len(COMPASS)]
    took = (
        f"in {max(grown.elapsed_s / 60, 1):.0f} min" if grown.elapsed_s else "since the last pass"
    )
    return f"{short_area(grown.area_m2)} {took}, up to {grown.distance_m:.0f} m to the {direction}"


def whereabouts(place: Place) -> str:
    if place.position:
        return f"{'Edge ' * bool(place.shape)}± {math.ceil(place.position.error_m)} m"
    line = place.bearing
    if line:
        direction = f"{round(line.azimuth_deg) % 360:03d}° true ± {math.ceil(line.error_deg)}°"
        return f"Bearing {direction}, from {line.lat:.5f}, {line.lon:.5f}"
    return "No position"


def spot(place: Place) -> str:
    if place.spot_of is None:
        return ""
    distance = "" if place.edge_distance_m is None else f"{place.edge_distance_m:.0f} m "
    return f"{distance}outside the edge of {place.spot_of}"


def signs(place: Place) -> str:
    return f"{' and '.join(place.labels)} in {' and '.join(place.sensors)}"


def reporters(place: Place) -> str:
    return ", ".join(f"{report.fire.vehicle} no. {report.key.id}" for report in place.reports)


def when(moment: Moment | None) -> str:
    if moment is None:
        return "unknown"
    return iso(moment.time) + " (heard on the ground)" * moment.heard


def short_time(moment: Moment | None) -> str:
    return iso(moment.time)[:16].replace("T", " ") if moment else "unknown"


def remarks(place: Place) -> list[str]:
    """For a table's last column: the crew's notes, and the fire's ties to others."""
    ties = [f"Spot fire, {spot(place)}"] if place.spot_of else []
    ties += [f"Perhaps the same as {place.perhaps_same_as}"] if place.perhaps_same_as else []
    return [*place.notes, *ties]


def action(mark: Mark) -> str:
    if mark.verdict is None:
        return "Note"
    return "Undone" if mark.verdict is Verdict.UNDO else PlaceStatus(mark.verdict).text


def subject(mark: Mark) -> str:
    """The report that a mark was about, as it was then."""
    seen = mark.about[0]
    name = seen.name or f"{seen.key.id} {seen.key.vehicle}"
    return name if seen.celsius is None else f"{name} at {seen.celsius:.0f} °C"


def history(place: Place) -> str:
    lines = (
        f"{iso(mark.time)} {action(mark)}, on {subject(mark)}{': ' * bool(mark.note)}{mark.note}"
        for mark in place.history
    )
    return "\n".join(lines)


def shape_facts(place: Place) -> dict[str, str]:
    """Those that it has, of its size and of its ties to other fires."""
    lines = {"Spot fire": spot(place), "Perhaps the same as": place.perhaps_same_as or ""}
    shape = place.shape
    if shape:
        lines["Area"] = area(shape.area_m2)
        if not shape.unseen_edge.is_empty:
            lines["Edge"] = "Part of it was not seen, so the fire may be larger"
        if shape.growth:
            lines["Growth"] = growth(shape.growth)
    lines["Also called"] = ", ".join(place.other_names)
    return {name: text for name, text in lines.items() if text}


def higher_reading(place: Place) -> Reading | None:
    """The highest reading, if the latest is lower."""
    highest = place.highest
    return highest if temperature(highest) != temperature(place.reading) else None


def facts(place: Place) -> dict[str, str]:
    """Those that it has."""
    highest = higher_reading(place)
    read_at = f" at {iso(seconds(highest.time))}" if highest and highest.time else ""
    lines = {
        "Status": place.status.text,
        "Why it is open": place.judgement.doubt or "",
        "Note": "\n".join(place.notes),
        "Location": whereabouts(place),
        **dict(zip(("Degrees", "Minutes", "MGRS"), place.coordinates or ("",) * 3, strict=True)),
        **shape_facts(place),
        "Latest reading": temperature(place.reading),
        "Highest reading": temperature(highest) + read_at,
        "Evidence": signs(place),
        "First seen": when(place.first),
        "Last seen": when(place.last),
        "Reported by": reporters(place),
    }
    return {name: text for name, text in lines.items() if text}


def examined_for(smallest_fire_m: float | None) -> str:
    if smallest_fire_m is None:
        return "Examined, for an unknown size of fire"
    return f"Examined for fires of {smallest_fire_m:g} m and more"


def coverage(sizes: Collection[float | None]) -> str:
    """What finding no fire is worth, given the smallest fire for each part of the ground."""
    known = sorted(size for size in sizes if size is not None)
    if not sizes:
        return "No ground is recorded as examined, so this says nothing of where there is no fire."
    if not known:
        return "It is not known how small a fire would have been found on the examined ground."
    span = f"{known[0]:g} m across"
    if len(known) > 1:
        span = f"from {known[0]:g} m across at best to {known[-1]:g} m at worst"
    unknown = " For part of that ground it is not known." * (None in sizes)
    return f"The smallest fire that would have been found on examined ground is {span}.{unknown}"
