"""Messages as lines for people, or as JSON."""

import json
import math
from typing import Any

from emberhawk.cli.conclusion import ExaminedTally, conclusion, frame_counts
from emberhawk.cli.shell import say
from emberhawk.links.urgency import is_hotspot, is_withdrawn
from emberhawk.messages import Detection, Fire, FireState, Message, Sighting, Status, Summary

NEWS_AREA_RATIO = 3  # a fire is told again when it has grown by this much
NEWS_ERROR_RATIO = 2  # or when its radius has shrunk by this much
LEAST_HECTARES = 0.1  # a smaller area is given in square metres


def say_json(message: dict[str, Any]) -> None:
    print(json.dumps(message, separators=(",", ":")), flush=True)


class Narrator:
    """Says what is news: a fire, a fire's new evidence, a change in health, a summary."""

    def __init__(self, live: bool, resumes: bool = False) -> None:
        """With `resumes`, a fire first heard of in a later revision was announced before."""
        self._live = live
        self._resumes = resumes
        self._looks_with_sightings = 0
        self._tally = ExaminedTally()
        self._fires: dict[tuple[str, str, int], Fire] = {}
        self._said: dict[tuple[str, str, int], Fire] = {}
        self._health: dict[str, list[tuple[str, str | None]]] = {}

    def __call__(self, message: Message) -> None:
        if isinstance(message, Summary):
            self._conclude(message)
        elif isinstance(message, Detection):
            self._looks_with_sightings += bool(message.objects)
            if message.examined and not self._live:
                for ground in message.examined:
                    self._tally.add(ground)
        elif isinstance(message, Fire):
            self._fire(message)
        elif isinstance(message, Status):
            self._status(message)

    def _fire(self, fire: Fire) -> None:
        key = (fire.vehicle, fire.incident, fire.id)
        old = self._fires.get(key)
        if old and old.revision > fire.revision:
            return
        self._fires[key] = fire
        if key not in self._said or _is_news(self._said[key], fire):
            self._said[key] = fire
            known = old or (self._resumes and fire.revision > 1)
            flared = old and is_hotspot(old) and not is_hotspot(fire)
            kind = "SPOT FIRE" if fire.spot_of else _kind(fire).upper()
            name = f"  update on {fire.id}" if known and not flared else f"{kind} {fire.id}"
            self._say(
                fire,
                f"{name}: {_evidence(fire)}, score {fire.score:.2f}{_peak(fire)}{_where(fire)}",
            )

    def _status(self, status: Status) -> None:
        health = [(problem.code, problem.subject) for problem in status.problems]
        if self._health.get(status.boot) != health:
            self._health[status.boot] = health
            facts = [f"{name} {camera.fps:.0f} fps" for name, camera in status.cameras.items()]
            facts += [f"on {status.backend}"] if facts else [f"{status.fires} fires"]
            trouble = "; ".join(problem.text for problem in status.problems)
            self._say(status, f"ok: {', '.join(facts)}" if status.ok else f"PROBLEM {trouble}")

    def _conclude(self, summary: Summary) -> None:
        """Each placed fire is told once more, since its place improves after it is announced."""
        standing = [fire for fire in self._fires.values() if not is_withdrawn(fire)]
        for fire in filter(_where, standing):
            say(f"{_kind(fire)} {fire.id}: {_evidence(fire)}{_peak(fire)}{_where(fire)}")
        if self._looks_with_sightings and not summary.fires:
            say(
                f"{self._looks_with_sightings} looks saw something, too briefly or faintly to "
                "confirm it. For separate photographs, use survey or detect."
            )
        say(conclusion(summary, standing, self._tally, self._counts))

    def _counts(self, summary: Summary, camera: str) -> str:
        return frame_counts(summary, camera)

    def _say(self, message: Message, text: str) -> None:
        if self._live:
            say("  ".join(filter(None, [message.time, message.vehicle, text])))
        else:
            minutes, seconds = divmod(round(message.t, 1), 60)
            say(f"{minutes:02.0f}:{seconds:04.1f}  {text}")


def say_detection(detection: Detection, hottest_celsius: float | None) -> None:
    say(f"{detection.file}: {len(detection.objects) or 'nothing'} found")
    if hottest_celsius is not None and not detection.objects:
        say(f"  its hottest reading is {hottest_celsius:.1f} °C")
    for sighting in detection.objects:
        box = ", ".join(f"{edge:.0f}" for edge in sighting.box)
        say(f"  {sighting.label} {sighting.score:.2f} at [{box}]{_peak(sighting)}")


def _kind(fire: Fire) -> str:
    return "Hotspot" if is_hotspot(fire) else "Fire"


def _evidence(fire: Fire) -> str:
    state = "" if fire.state == FireState.ACTIVE else f", {fire.state}"
    state += f" into {fire.merged_into}" if fire.merged_into else ""
    return f"{' and '.join(fire.labels)} in {' and '.join(fire.cameras or fire.sensors)}{state}"


def _where(fire: Fire) -> str:
    place = fire.position
    if place:
        at = f", at {place.lat:.5f}, {place.lon:.5f} within {math.ceil(place.error_m)} m"
        return at + _extent(fire) + _relations(fire)
    line = fire.bearing
    if line:
        towards = f", bearing {line.azimuth_deg:03.0f}° from {line.lat:.5f}, {line.lon:.5f}"
        return towards + _relations(fire)
    return ""


def _extent(fire: Fire) -> str:
    if fire.area_m2 is None:
        return ""
    least = "at least " if fire.unseen_edge else ""
    hectares = fire.area_m2 / 1e4
    area = f"{hectares:.1f} ha" if hectares >= LEAST_HECTARES else f"{fire.area_m2:.0f} m²"
    text = f", {least}{area}"
    growth = fire.growth
    if growth:
        text += f", grown {growth.distance_m:.0f} m towards {growth.azimuth_deg:03.0f}°"
    return text


def _relations(fire: Fire) -> str:
    if fire.spot_of:
        return f", {fire.edge_distance_m or 0:.0f} m outside fire {fire.spot_of}"
    return f", perhaps the same as fire {fire.perhaps_same_as}" if fire.perhaps_same_as else ""


def _is_news(said: Fire, fire: Fire) -> bool:
    old = said.position
    if old and fire.position and fire.position.error_m < old.error_m / NEWS_ERROR_RATIO:
        return True
    if (fire.area_m2 or 0) > NEWS_AREA_RATIO * (said.area_m2 or 0):
        return True
    return _gist(said) != _gist(fire)


def _gist(fire: Fire) -> tuple[object, ...]:
    has = [part is not None for part in (fire.position, fire.bearing, fire.growth)]
    return _evidence(fire), fire.spot_of, fire.perhaps_same_as, *has


def _peak(seen: Fire | Sighting) -> str:
    if seen.peak_celsius is None:
        return ""
    return f", peak {'at least ' * seen.peak_is_lower_bound}{seen.peak_celsius:.0f} °C"
