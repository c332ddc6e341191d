"""What the page is told, as JSON."""

import zlib
from typing import Any
from urllib.parse import urlencode

from emberhawk.ground import words
from emberhawk.ground.fleet import Flyer
from emberhawk.ground.geometry import wedge
from emberhawk.ground.legs import Leg
from emberhawk.ground.places import STATUSES, Place
from emberhawk.ground.records import Key, Shot
from emberhawk.ground.zones import Zone
from emberhawk.messages import Picture

View = dict[str, Any]


def place_view(place: Place, zone: str | None) -> View:
    position, mark = place.position, place.mark
    return {
        "number": place.key.id,
        "kind": place.kind,
        "source": place.source,
        "status": place.status,
        "statusText": STATUSES[place.status],
        "open": place.open,
        "found": any(report.active for report in place.reports),
        "rank": place.rank,
        "zone": zone,
        "at": position and (position.lon, position.lat),
        "errorM": position and position.error_m,
        "wedge": place.bearing and wedge(place.bearing),
        "whereabouts": words.whereabouts(place),
        "coordinates": place.coordinates,
        "peak": words.peak(place),
        "sensors": place.sensors,
        "labels": place.labels,
        "score": place.score,
        "first": place.first and place.first._asdict(),
        "last": place.last and place.last._asdict(),
        "members": [report.key for report in place.members],
        "reporters": words.reporters(place),
        "pictures": [_shot_view(shot, _picture_url(shot)) for shot in place.shots],
        "mark": mark and {"verdict": mark.verdict, "note": mark.note, "time": mark.time},
    }


def zone_view(zone: Zone) -> View:
    first = zone.places[0]
    return {
        "number": first.key.id,
        "source": first.source,
        "outline": zone.outline,
        "acrossM": round(zone.across_m),
    }


def leg_view(leg: Leg) -> View:
    return {"path": leg.path, "areas": leg.areas}


def flyer_view(flyer: Flyer, owner: str | None, now: float) -> View:
    """`owner` is the aircraft's own name, if this is only its radio."""
    here = flyer.position
    return {
        "name": f"{owner} radio" if owner else flyer.name,
        "health": flyer.health(now),
        "everHeard": flyer.name != flyer.endpoint,
        "silentS": now - flyer.heard,
        "problems": [problem.text for problem in flyer.status.problems] if flyer.status else [],
        "at": here and (here.lon, here.lat),
        "heading": here and here.heading_deg,
        "placed": flyer.placed,
        "footprints": flyer.in_view(now),
        "previewAgeS": {camera: now - t for camera, (t, _) in flyer.previews.items()},
        "previewSeq": max((shot.message.seq for _, shot in flyer.previews.values()), default=None),
    }


def preview_view(shot: Shot) -> View:
    """The picture travels with its boxes, so that they always belong together."""
    return _shot_view(shot, shot.data_url)


def _picture_url(shot: Shot) -> str:
    assert isinstance(shot.message, Picture)
    version = {"camera": shot.message.camera, "version": zlib.crc32(shot.message.jpeg)}
    return f"api/picture?{urlencode(Key.of(shot.message)._asdict() | version)}"


def _shot_view(shot: Shot, url: str) -> View:
    return {
        "camera": shot.message.camera,
        "url": url,
        "size": (shot.width, shot.height),
        "boxes": [{"label": found.label, "box": found.box} for found in shot.message.objects],
    }
