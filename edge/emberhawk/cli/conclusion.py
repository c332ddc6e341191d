"""The last words of a scan: what was found, and what could not have been."""

from collections import defaultdict
from collections.abc import Callable

import shapely

from emberhawk.geo.plane import Plane
from emberhawk.links.urgency import is_hotspot
from emberhawk.messages import ExaminedGround, Fire, Summary

CAMERA_NAMES = {"rgb": "RGB", "thermal": "Thermal"}
MERGE_EVERY = 500  # outlines, so that a long flight's memory stays level
LEAST_GAIN = 1.1  # a size is named only if it adds this much to the ground of the size before
MOST_SIZES = 3


class ExaminedTally:
    """Adds up the ground of a flight, by the smallest fire that would have been found on it."""

    def __init__(self) -> None:
        self._plane: Plane | None = None
        self._areas: dict[float | None, list[shapely.Geometry]] = defaultdict(list)

    def add(self, ground: ExaminedGround) -> None:
        places = [(lat, lon) for lon, lat in ground.outline]
        self._plane = self._plane or Plane(*places[0])
        areas = self._areas[ground.smallest_fire_m]
        areas.append(shapely.make_valid(shapely.Polygon(self._plane.east_north(places))))
        if len(areas) > MERGE_EVERY:
            areas[:] = [shapely.union_all(areas)]

    def hectares(self) -> list[tuple[float | None, float]]:
        """All the ground examined for each size, smallest first, and an unknown size last."""
        united = shapely.union_all([])
        rows: list[tuple[float | None, float]] = []
        for size in sorted(self._areas, key=lambda size: (size is None, size)):
            united = shapely.union_all([united, *self._areas[size]])
            if not rows or united.area / 1e4 > LEAST_GAIN * rows[-1][1]:
                rows.append((size, united.area / 1e4))
        return rows if len(rows) <= MOST_SIZES else [rows[0], rows[len(rows) // 2], rows[-1]]


def conclusion(
    summary: Summary,
    standing: list[Fire],
    tally: ExaminedTally,
    counts: Callable[[Summary, str], str],
) -> str:
    """`standing` are the fires that this run has told of. `counts` words one camera's work."""
    parts = [_found(summary, standing)]
    for camera, frames in summary.frames.items():
        if frames:
            parts.append(f"{CAMERA_NAMES.get(camera, camera)}: {counts(summary, camera)}.")
    return " ".join([*parts, _reach(summary, tally)])


def picture_counts(summary: Summary, camera: str) -> str:
    return _counted(summary.frames[camera], "picture")


def frame_counts(summary: Summary, camera: str) -> str:
    counts = [_counted(summary.frames[camera], "frame")]
    looks = summary.looks.get(camera, 0)
    if camera == "rgb" and looks == summary.detector_runs:  # flags are counted over all RGB cameras
        counts.append(f"{summary.flagged_frames} flagged")
    counts.append(f"{looks} examined")
    blind_s = summary.blind_s.get(camera)
    if blind_s:
        counts.append(f"BLIND for {blind_s:.1f} s of {summary.t:.1f}")
    return ", ".join(counts)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _found(summary: Summary, standing: list[Fire]) -> str:
    """Heat alone is counted apart, since it may as well be a machine or a rock in the sun."""
    if not summary.fires:
        return "No fire found."
    hotspots = sum(map(is_hotspot, standing))
    if hotspots == summary.fires:
        return f"{_counted(hotspots, 'hotspot')}, and no flame or smoke."
    fires = len(standing) - hotspots
    earlier = summary.fires - len(standing)  # in the journal that `--out` resumed
    kinds = [
        (fires, _counted(fires, "fire")),
        (hotspots, _counted(hotspots, "hotspot")),
        (earlier, f"{earlier} known from before"),
    ]
    return ", ".join(text for count, text in kinds if count > 0) + "."


def _reach(summary: Summary, tally: ExaminedTally) -> str:
    """What the silence of this scan is worth."""
    rows = tally.hectares()
    if rows:
        return f"Examined {'; '.join(_ground(size, hectares) for size, hectares in rows)}."
    widths = [
        f"{width:.0f} px wide in {camera}"
        for camera, width in summary.smallest_fire_px.items()
        if width
    ]
    missed = f"a fire under {' or '.join(widths)}" if widths else "a fire"
    return f"No ground counts as examined, and {missed} may have been missed."


def _ground(size_m: float | None, hectares: float) -> str:
    size = "of an unmeasured size" if size_m is None else f"from {size_m:g} m wide"
    return f"{hectares:.{2 if hectares < 1 else 1}f} ha for fires {size}"
