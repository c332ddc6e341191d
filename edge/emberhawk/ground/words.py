"""A place in words, the same on the page, in exports and in TAK."""

import math
import re

from emberhawk.ground.places import STATUSES, Place
from emberhawk.ground.records import Moment, iso

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def peak(place: Place) -> str:
    if (celsius := place.hottest.peak_celsius) is None:
        return ""
    return f"{'≥ ' * place.hottest.peak_is_lower_bound}{celsius:.0f} °C"


def whereabouts(place: Place) -> str:
    if position := place.position:
        return f"± {math.ceil(position.error_m)} m"
    if line := place.bearing:
        direction = f"{round(line.azimuth_deg) % 360:03d}° true ± {math.ceil(line.error_deg)}°"
        return f"Bearing {direction}, from {line.lat:.5f}, {line.lon:.5f}"
    return "No position"


def reporters(place: Place) -> str:
    return ", ".join(f"{report.key.vehicle} no. {report.key.id}" for report in place.reports)


def when(moment: Moment | None) -> str:
    if moment is None:
        return "unknown"
    return iso(moment.time) + " (heard on the ground)" * moment.heard


def facts(place: Place) -> dict[str, str]:
    """Those that it has."""
    lines = {
        "Status": STATUSES[place.status],
        "Note": place.mark.note if place.mark else "",
        "Location": whereabouts(place),
        **dict(zip(("Degrees", "Minutes", "MGRS"), place.coordinates or ("",) * 3, strict=True)),
        "Peak": peak(place),
        "Evidence": f"{' and '.join(place.labels)} in {' and '.join(place.sensors)}",
        "First seen": when(place.first),
        "Last seen": when(place.last),
        "Reported by": reporters(place),
    }
    return {name: text for name, text in lines.items() if text}
