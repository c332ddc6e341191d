"""A fire or a problem in the 50 bytes of one STATUSTEXT, fit to be read and to be spoken.

QGroundControl speaks a dash before a digit as "negative", "err" as "error" and "7m" as "7 meters".
"""

import math

from emberhawk.links.urgency import is_hotspot, is_withdrawn
from emberhawk.messages import Fire, Problem

TEXT_BYTES = 50  # one chunk: older Mission Planners do not join more
M2_PER_HECTARE = 10_000
LEAST_HECTARES = 0.1


def problem_text(problem: Problem) -> str:
    """The details, too long for one text, stay in `status`."""
    name = f"Emberhawk {problem.subject}" if problem.subject else "Emberhawk"
    return f"{name}: {problem.code.replace('_', ' ')}"


def fire_text(fire: Fire, burns_again: bool = False) -> str:
    """The number and the place always fit. The rest is added while there is room."""
    name = f"{_kind(fire)} {fire.id}"
    if is_withdrawn(fire):
        return f"{name} is part of {fire.merged_into}" if fire.merged_into else f"{name} retracted"
    place = _place(fire)
    text = f"{name} {place}"
    remark = _remark(fire, burns_again)
    if remark:
        joint = " at " if fire.position else ", "
        text = _if_it_fits(f"{name} {remark}{joint}{place}", text)
    for fact in _facts(fire):
        text = _if_it_fits(f"{text} {fact}", text)
    return text


def _kind(fire: Fire) -> str:
    if fire.spot_of is not None:
        return "SPOT"
    return "HOTSPOT" if is_hotspot(fire) else "FIRE"


def _place(fire: Fire) -> str:
    if fire.position:
        return f"{fire.position.lat:.5f},{fire.position.lon:.5f}"
    line = fire.bearing
    if line:
        return f"brg {line.azimuth_deg:03.0f} from {line.lat:.4f},{line.lon:.4f}"
    return f"{'+'.join(fire.labels)}, no position"


def _remark(fire: Fire, burns_again: bool) -> str | None:
    if burns_again:
        return "relit"
    if fire.spot_of is not None and fire.edge_distance_m is not None:
        return f"{fire.edge_distance_m:.0f}m off {fire.spot_of}"
    if fire.perhaps_same_as is not None:
        return f"maybe {fire.perhaps_same_as}"
    return None


def _facts(fire: Fire) -> list[str]:
    """The most needed first."""
    facts = []
    if fire.position:
        facts.append(f"err {math.ceil(fire.position.error_m)}m")
    hectares = (fire.area_m2 or 0) / M2_PER_HECTARE
    if hectares >= LEAST_HECTARES:
        facts.append(f"{hectares:.1f}ha")
    if fire.peak_celsius is not None:
        facts.append(f"{'>' if fire.peak_is_lower_bound else ''}{fire.peak_celsius:.0f}C")
    return facts


def _if_it_fits(longer: str, shorter: str) -> str:
    return longer if len(longer) <= TEXT_BYTES else shorter
