"""What the page is told, as JSON. page/types.d.ts has the same shapes."""

import zlib
from typing import Any
from urllib.parse import urlencode

from emberhawk.geo.legs import Leg, rings_of
from emberhawk.ground.job import words
from emberhawk.ground.job.geometry import lines_of, wedge
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import FireKey, seconds
from emberhawk.ground.job.shapes import FireShape
from emberhawk.ground.job.zones import Zone
from emberhawk.ground.listening.fleet import TrackedAircraft
from emberhawk.ground.store.database import JobSummary
from emberhawk.messages import Picture

View = dict[str, Any]


def place_view(place: Place, zone: str | None) -> View:
    """What it lacks is left out, since there may be thousands."""
    position = place.position
    reading = place.reading
    view = {
        "number": place.key.id,
        "kind": place.kind,
        "source": place.source,
        "names": [(report.key.id, report.source, report.fire.vehicle) for report in place.members],
        "status": place.status,
        "open": place.open,
        "doubt": place.judgement.doubt,
        "judged": bool(place.judgement.mark) or None,
        "missed": not any(report.active for report in place.reports) or None,
        "earlier": place.earlier or None,
        "rank": place.rank,
        "zone": zone,
        "at": position and (position.lon, position.lat),
        "errorM": position and position.error_m,
        "wedge": place.bearing and wedge(place.bearing),
        "shape": place.shape and _shape_view(place.shape),
        "size": words.size(place) or None,
        "spotOf": place.spot_of,
        "perhapsSameAs": place.perhaps_same_as,
        "facts": words.shape_facts(place) or None,
        "whereabouts": words.whereabouts(place),
        "coordinates": place.coordinates,
        "celsius": reading and reading.celsius,
        "reading": words.temperature(reading) or None,
        "clipped": bool(reading and reading.is_lower_bound) or None,
        "highest": _highest_view(place),
        "signs": f"{words.signs(place)}, score {place.score:.2f}",
        "first": place.first and place.first._asdict(),
        "last": place.last and place.last._asdict(),
        "seen": [each.model_dump(mode="json", exclude_defaults=True) for each in place.evidence],
        "history": [mark_view(mark) for mark in place.history] or None,
    }
    return {name: value for name, value in view.items() if value is not None}


def mark_view(mark: Mark) -> View:
    return {
        "id": mark.id,
        "time": mark.time,
        "action": words.action(mark),
        "note": mark.note,
        "about": words.subject(mark),
    }


def heat_source_view(mark: Mark) -> View:
    position = mark.about[0].position
    return mark_view(mark) | {"at": position and (position.lon, position.lat)}


def zone_view(zone: Zone) -> View:
    return {
        "number": zone.key.id,
        "source": zone.source,
        "box": zone.box,
        "acrossM": round(zone.across_m),
    }


def leg_view(leg: Leg) -> View:
    examined = [{"sizeM": each.smallest_fire_m, "polygons": each.polygons} for each in leg.areas()]
    return {"lines": leg.lines, "examined": examined}


def job_view(summary: JobSummary) -> View:
    return summary.job._asdict() | {"reports": summary.reports, "minutes": summary.minutes_flown}


def aircraft_view(aircraft: TrackedAircraft) -> View:
    here = aircraft.position
    previews = aircraft.previews
    return {
        "name": aircraft.name,
        "health": aircraft.health,
        "at": here and (here.lon, here.lat),
        "heading": here and here.heading_deg,
        "hasFix": aircraft.has_fix,
        "footprints": aircraft.footprints,
        "previewAgeS": {camera: aircraft.now - t for camera, (t, _) in previews.items()},
        "previewVersion": max((t for t, _ in previews.values()), default=None),
    }


def preview_view(preview: SizedPicture) -> View:
    """The picture travels with its boxes, so that they always belong together."""
    return _picture_view(preview, preview.data_url)


def evidence_view(picture: SizedPicture) -> View:
    assert isinstance(picture.message, Picture)
    query = FireKey.of(picture.message)._asdict()
    query |= {"camera": picture.message.camera, "version": zlib.crc32(picture.message.jpeg)}
    return _picture_view(picture, f"api/picture?{urlencode(query)}")


def _picture_view(picture: SizedPicture, url: str) -> View:
    return {
        "vehicle": picture.message.vehicle,
        "camera": picture.message.camera,
        "url": url,
        "size": (picture.width, picture.height),
        "boxes": [{"label": found.label, "box": found.box} for found in picture.message.objects],
    }


def _shape_view(shape: FireShape) -> View:
    return {
        "outline": rings_of(shape.outline),
        "seenEdge": lines_of(shape.seen_edge),
        "unseenEdge": lines_of(shape.unseen_edge),
        "intense": rings_of(shape.intense),
        "scattered": rings_of(shape.scattered),
        "isolated": shape.isolated,
        "arrow": shape.growth_arrow,
    }


def _highest_view(place: Place) -> View | None:
    highest = words.higher_reading(place)
    if highest is None:
        return None
    return {"text": words.temperature(highest), "time": highest.time and seconds(highest.time)}
