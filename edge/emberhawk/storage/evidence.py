"""A fire's `evidence` column: what a later flight needs, beyond the message, to know it again."""

import json

import numpy as np
import shapely.geometry
from pydantic import BaseModel

from emberhawk.fires.record import FireRecord, Shape
from emberhawk.geo.looks import Estimate, Fix, Grade, Sightline
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.messages import FireState, Geometry, Reading
from emberhawk.storage.entries import FireEntry

Matrix = list[list[float]]


class StoredPlace(BaseModel):
    """The weighted mean of the looks. Covariances are east and north, in square metres."""

    lat: float
    lon: float
    alt_msl_m: float | None
    source: str  # aircraft, smoke or flame
    shared_m2: Matrix
    noise_m2: Matrix
    weight: float
    scatter_m2: float
    size_m: float
    drift_m_s: tuple[float, float] = (0, 0)
    height_error_m: float | None = None
    margin_m: float = 0


class StoredBearing(BaseModel):
    """A direction to the fire, with one standard deviation."""

    lat: float
    lon: float
    azimuth_deg: float
    error_deg: float
    beyond_m: float
    ground_alt_m: float | None


class StoredExtent(BaseModel):
    """The burnt ground in full detail, widened by `padding_m`."""

    geometry: Geometry
    padding_m: float
    error_m: float


class Evidence(BaseModel):
    """All that is stored of a fire beside its message.

    docs/journal.md states these keys, and changing one takes a new format.
    """

    looks: int = 0
    nearest_m: float | None = None
    seen_whole: bool = True
    seen_apart_from: list[int] = []
    place: StoredPlace | None = None
    bearings: list[StoredBearing] = []
    extent: StoredExtent | None = None


def entry_of(record: FireRecord) -> FireEntry:
    """A fire that has been announced, as the journal stores it."""
    assert record.announced
    evidence = Evidence(
        looks=record.looks,
        nearest_m=record.nearest_m,
        seen_whole=record.seen_whole,
        seen_apart_from=sorted(record.apart),
        place=_stored_place(record.estimate) if record.estimate else None,
        bearings=[StoredBearing(**vars(line)) for line in record.sightlines],
        extent=_stored_extent(record.extent, record.edge_error_m) if record.extent else None,
    )
    return FireEntry(record.announced, evidence.model_dump_json())


def record_of(entry: FireEntry, plane: Plane | None) -> FireRecord:
    """A stored fire, as the registry holds it. `plane` is the heat map's."""
    fire = entry.message
    evidence = Evidence.model_validate_json(entry.evidence)
    record = FireRecord(
        id=fire.id,
        state=FireState(fire.state),
        merged_into=fire.merged_into,
        sensors=set(fire.sensors),
        cameras=set(fire.cameras or fire.sensors),  # unnamed cameras go by their kinds
        labels=set(fire.labels),
        score=fire.score,
        first_seen=fire.first_seen,
        last_seen=fire.last_seen,
        estimate=_estimate(evidence.place) if evidence.place else None,
        sightlines=[Sightline(**line.model_dump()) for line in evidence.bearings],
        spot_of=fire.spot_of,
        edge_distance_m=fire.edge_distance_m,
        perhaps_same_as=fire.perhaps_same_as,
        looks=evidence.looks,
        nearest_m=evidence.nearest_m,
        seen_whole=evidence.seen_whole,
        apart=set(evidence.seen_apart_from),
        announced=fire,
    )
    if fire.peak_celsius is not None:
        clipped = fire.peak_is_lower_bound
        record.latest = Reading(
            celsius=fire.peak_celsius, is_lower_bound=clipped, time=fire.peak_time
        )
        record.highest = fire.highest or record.latest
    extent = evidence.extent
    if extent and fire.position:
        plane = plane or Plane(fire.position.lat, fire.position.lon)
        ground = plane.in_metres(shapely.geometry.shape(extent.geometry)).buffer(0)
        record.extent = Footprint(plane, ground, extent.padding_m)
        record.edge_error_m = extent.error_m
    if fire.outline and fire.position:
        marker = (fire.position.lat, fire.position.lon)
        products = fire.unseen_edge, fire.heat, fire.growth
        record.shape = Shape(fire.outline, fire.area_m2 or 0, marker, *products)
    return record


def from_format_1(state: str) -> str:
    """The evidence in format 1's `state` column."""
    old = json.loads(state)
    place = None
    estimate = old["estimate"]
    if estimate:
        place = StoredPlace(
            lat=estimate["lat"],
            lon=estimate["lon"],
            alt_msl_m=estimate["alt_msl_m"],
            source=("aircraft", "smoke", "flame")[estimate["grade"]],
            shared_m2=estimate["shared"],
            noise_m2=estimate["noise"],
            weight=estimate["weight"],
            scatter_m2=estimate["scatter"],
            size_m=estimate["size_m"],
        )
    evidence = Evidence(
        looks=old["hits"],
        nearest_m=old["nearest_m"],
        seen_apart_from=sorted(old["apart"]),
        place=place,
        bearings=old["sightlines"],
    )
    return evidence.model_dump_json()


def _stored_place(estimate: Estimate) -> StoredPlace:
    mean = estimate.mean
    return StoredPlace(
        lat=mean.lat,
        lon=mean.lon,
        alt_msl_m=mean.alt_msl_m,
        source=mean.grade.name.lower(),
        shared_m2=mean.shared.tolist(),
        noise_m2=mean.noise.tolist(),
        weight=estimate.weight,
        scatter_m2=estimate.scatter,
        size_m=mean.size_m,
        drift_m_s=mean.drift,
        height_error_m=mean.height_error_m,
        margin_m=mean.margin_m,
    )


def _estimate(place: StoredPlace) -> Estimate:
    mean = Fix(
        lat=place.lat,
        lon=place.lon,
        alt_msl_m=place.alt_msl_m,
        shared=np.reshape(place.shared_m2, (2, 2)),
        noise=np.reshape(place.noise_m2, (2, 2)),
        grade=Grade[place.source.upper()],
        size_m=place.size_m,
        drift=place.drift_m_s,
        height_error_m=place.height_error_m,
        margin_m=place.margin_m,
    )
    return Estimate(mean, place.weight, place.scatter_m2)


def _stored_extent(extent: Footprint, error_m: float) -> StoredExtent:
    degrees = shapely.transform(extent.plane.in_degrees(extent.shape), lambda xy: xy.round(7))
    geometry = Geometry.model_validate_json(shapely.to_geojson(degrees))
    return StoredExtent(geometry=geometry, padding_m=extent.padding_m, error_m=error_m)
