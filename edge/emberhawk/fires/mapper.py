"""From each look's tracks to fire messages: all that the pipeline asks of this package."""

from collections.abc import Collection, Mapping, Sequence

from emberhawk.fires.grouping import LEAST_OUTLINED_M, Flame, FlameGrouper
from emberhawk.fires.heat.ground_image import Box, padding_cells, padding_m
from emberhawk.fires.heat.heat_map import HeatMap
from emberhawk.fires.heat.outlines import Outliner
from emberhawk.fires.heat.projector import HeatProjector
from emberhawk.fires.incident import Incident
from emberhawk.fires.misses import MissCounter
from emberhawk.fires.neighbours import PictureNeighbours
from emberhawk.fires.numbering import LookNumbering, placed
from emberhawk.fires.observation import Place
from emberhawk.fires.pictures import PictureTaker
from emberhawk.fires.placing import TrackPlacer
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Track, Tracker
from emberhawk.frames import Camera, Frame
from emberhawk.geo.looks import Fix, Grade
from emberhawk.geo.view import View
from emberhawk.messages import Fire, Picture, Stamper
from emberhawk.settings import Settings
from emberhawk.settings.policy import Policy


class FireMapper:
    """Places tracks, numbers them through the registry, and maps the fires that are wide."""

    def __init__(
        self,
        settings: Settings,
        trackers: Mapping[Camera, Tracker],
        stamp: Stamper,
        incident: Incident,
    ) -> None:
        self._settings = settings
        self._trackers = trackers
        self._stamp = stamp
        self._policy = Policy.of(settings)
        self._padding = padding_cells(self._policy.same_fire_m)
        self.registry = Registry(incident, self._policy)
        self._placer = TrackPlacer(incident)
        self._projector = HeatProjector(settings, self._padding)
        self._outliner = Outliner(self.registry, self._padding)
        if incident.heat_plane:
            self._outliner.heat_map = HeatMap(incident.heat_plane, incident.heat_tiles)
        self._misses = MissCounter(self.registry, self._policy)
        self._pictures = PictureTaker(incident.pictures, settings)

    @property
    def heat_map(self) -> HeatMap | None:
        return self._outliner.heat_map

    def report(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        view: View | None,
        examined: Sequence[Box] | None = None,
        at_once: bool = False,
    ) -> list[Fire | Picture]:
        """Take the tracks that one look saw. Gives the fires that changed, then new pictures.

        `examined` are the boxes of pixels in which a known fire would have been found; None is the
        whole frame. With `at_once`, tracks need not have proved themselves.
        """
        height, width = frame.pixels.shape[:2]
        examined = [(0, 0, width, height)] if examined is None else examined
        view = self._placer.grounded(view)
        looks = self._placer.place(frame.t, tracks, view)
        if not at_once:
            looks = self._placer.ready(frame.t, looks)
        fixes = {k: look for k, look in looks.items() if isinstance(look, Fix) and placed(look)}
        flames = {track: fix for track, fix in fixes.items() if fix.grade == Grade.FLAME}

        time = self._stamp.time(frame.t)
        kind = self._settings.camera(frame.camera).kind
        numbering = LookNumbering(self.registry, frame, kind, time, view, at_once, looks)
        if view:
            self._map_flames(numbering, view, flames, examined)
        if others := {track: look for track, look in looks.items() if track not in flames}:
            neighbours = self._neighbours(frame.camera)
            numbering.number_others(others, neighbours, self._policy.same_picture_share)
        if view:
            self._misses.count(frame, view, examined, [Place.of_fix(fix) for fix in fixes.values()])
        self._outliner.draw(frame.t)

        fires = self.registry.announce(self._stamp, frame.t)
        pictures = self._pictures.take(frame, list(looks), self.registry, self._stamp, at_once)
        return [*fires, *pictures]

    def finish(self, t: float) -> list[Fire]:
        """At the end of a flight: the outlines that were still to be drawn."""
        self._outliner.draw(t, ending=True)
        return self.registry.announce(self._stamp, t)

    def continue_as(self, incident: str, numbers: Collection[int]) -> list[Fire]:
        """Carry these fires into another incident. Gives their latest messages, renamed."""
        if len(numbers) < len(self.registry.records):  # its heat would be that of fires left behind
            self._outliner = Outliner(self.registry, self._padding)
        self.registry.continue_as(incident, numbers)
        return [each.announced for each in self.registry.records.values() if each.announced]

    def _map_flames(
        self, numbering: LookNumbering, view: View, fixes: dict[Track, Fix], examined: Sequence[Box]
    ) -> None:
        frame = numbering.frame
        rough = self._projector.is_rough(frame, view)
        plane = self._outliner.plane(view)
        drawn = [track for track, fix in fixes.items() if self._may_be_wide(fix)]
        sightings = [track.sighting for track in drawn]
        near_outline = self._outliner.is_near(view)
        image = None
        if not rough and (near_outline or any(map(numbering.counts, drawn))):
            image = self._projector.project(frame, view, plane, sightings, examined)
        elif not fixes:
            self._projector.learn_ambient(frame)

        regions = {}
        if image:
            found = image.regions_of([sighting.box for sighting in sightings], view.size)
            regions = dict(zip(drawn, found, strict=True))
        flames = [Flame(track, fix, regions.get(track, ())) for track, fix in fixes.items()]
        grouper = FlameGrouper(view.size, image, plane, padding_m(self._padding))
        groups = grouper.groups(flames, self._policy, by_boxes=numbering.camera_kind == "rgb")
        asks_picture = groups and self._any_unplaced_in_view()
        neighbours = self._neighbours(frame.camera) if asks_picture else None
        numbers = numbering.number_flames(groups, neighbours, rough)

        wide = [(n, group) for n, group in zip(numbers, groups, strict=True) if n and group.regions]
        if image and (wide or near_outline):
            self._outliner.update(image, plane, wide, frame.t, self._stamp.utc_offset)

    def _may_be_wide(self, fix: Fix) -> bool:
        """In mop-up, small spots are never parts of something larger."""
        return self._policy.joins_parts or 2 * fix.size_m > LEAST_OUTLINED_M

    def _neighbours(self, camera: Camera) -> PictureNeighbours:
        return PictureNeighbours(self._trackers, camera, self.registry, self._settings)

    def _any_unplaced_in_view(self) -> bool:
        """Between flames that are both placed, the ground decides, and the picture is not asked."""
        tracks = (track for tracker in self._trackers.values() for track in tracker.tracks)
        numbers = {self.registry.current(number) for number in {each.fire_id for each in tracks}}
        places = (self.registry.place(number) for number in numbers if number)
        return any(place is None or place.grade != Grade.FLAME for place in places)
