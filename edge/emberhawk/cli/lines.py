"""Messages as lines for people, or as JSON."""

import json
from typing import Any

from emberhawk.cli.shell import say
from emberhawk.messages import Detection, Fire, Message, Sighting, Status, Summary


def say_json(message: dict[str, Any]) -> None:
    print(json.dumps(message, separators=(",", ":")), flush=True)


class Narrator:
    """Says what is news: a fire, a fire's new evidence, a change in health, a summary."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._fires: dict[tuple[str, str, int], Fire] = {}
        self._health: dict[str, list[tuple[str, str]]] = {}

    def __call__(self, message: Message) -> None:
        if isinstance(message, Summary):
            say(_summary(message))
        elif isinstance(message, Fire):
            self._fire(message)
        elif isinstance(message, Status):
            self._status(message)

    def _fire(self, fire: Fire) -> None:
        key = (fire.vehicle, fire.incident, fire.id)
        old = self._fires.get(key)
        if old and old.revision >= fire.revision:
            return
        self._fires[key] = fire
        if not old:
            self._say(
                fire, f"FIRE {fire.id}: {_evidence(fire)}, score {fire.score:.2f}{_peak(fire)}"
            )
        elif _evidence(old) != _evidence(fire):
            self._say(fire, f"  update on {fire.id}: {_evidence(fire)}{_peak(fire)}")

    def _status(self, status: Status) -> None:
        health = [(problem.code, problem.text.partition(":")[0]) for problem in status.problems]
        if self._health.get(status.boot) != health:
            self._health[status.boot] = health
            rates = ", ".join(
                f"{name} {camera.fps:.0f} fps" for name, camera in status.cameras.items()
            )
            trouble = "; ".join(problem.text for problem in status.problems)
            self._say(
                status, f"ok: {rates}, on {status.backend}" if status.ok else f"PROBLEM {trouble}"
            )

    def _say(self, message: Message, text: str) -> None:
        if self._live:
            say("  ".join(filter(None, [message.time, message.vehicle, text])))
        else:
            minutes, seconds = divmod(round(message.t, 1), 60)
            say(f"{minutes:02.0f}:{seconds:04.1f}  {text}")


def say_detection(detection: Detection) -> None:
    say(f"{detection.file}: {len(detection.objects) or 'nothing'} found")
    for sighting in detection.objects:
        box = ", ".join(f"{edge:.0f}" for edge in sighting.box)
        say(f"  {sighting.label} {sighting.score:.2f} at [{box}]{_peak(sighting)}")


def _evidence(fire: Fire) -> str:
    state = "" if fire.state == "active" else f", {fire.state}"
    return f"{' and '.join(fire.labels)} in {' and '.join(fire.sensors)}{state}"


def _peak(seen: Fire | Sighting) -> str:
    if seen.peak_celsius is None:
        return ""
    return f", peak {'at least ' * seen.peak_is_lower_bound}{seen.peak_celsius:.0f} °C"


def _summary(summary: Summary) -> str:
    parts = [f"{summary.fires or 'No'} fire{'s' * (summary.fires > 1)}."]
    if frames := summary.frames["rgb"]:
        flagged, looks = summary.flagged_frames, summary.detector_runs
        parts.append(f"RGB: {frames} frames, {flagged} flagged, {looks} examined.")
    if frames := summary.frames["thermal"]:
        parts.append(f"Thermal: {frames} frames, {summary.thermal_runs} examined.")
    return " ".join(parts)
