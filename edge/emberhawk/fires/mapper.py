"""From each look's tracks to fire messages: all that the pipeline asks of this package."""

from collections.abc import Collection, Mapping, Sequence

from emberhawk.fires.grouping import LEAST_OUTLINED_M, Flame, FlameGroup, FlameGrouper
from emberhawk.fires.heat.ground_image import Box, GroundImage, padding_cells, padding_m
from emberhawk.fires.heat.heat_map import HeatMap
from emberhawk.fires.heat.outlines import Outliner
from emberhawk.fires.heat.projector import HeatProjector
from emberhawk.fires.incident import Incident
from emberhawk.fires.misses import MissCounter
from emberhawk.fires.neighbours import PictureNeighbours
from emberhawk.fires.numbering import LookNumbering, placed
from emberhawk.fires.optional_steps import OptionalSteps
from emberhawk.fires.pictures import PictureTaker
from emberhawk.fires.placing import TrackPlacer
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Track, Tracker
from emberhawk.frames import Camera, Frame
from emberhawk.geo.looks import Fix, Grade
from emberhawk.geo.view import View
from emberhawk.messages import Fire, Picture, Problem, Sighting, Stamper
from emberhawk.settings import Settings
from emberhawk.settings.policy import Policy

BURNS_ON_S = 3.0  # for how long a flame is taken to burn while no look seeks it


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
        self._optional = OptionalSteps()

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
        others = {track: look for track, look in looks.items() if track not in flames}
        if others:
            neighbours = self._neighbours(frame.camera, view)
            numbering.number_others(others, neighbours, self._policy.same_picture_share)
        if view:
            with self._optional.attempt("looking for missing fires", frame.t):
                self._misses.count(frame, view, examined, fixes.values())
        with self._optional.attempt("outlining", frame.t):
            self._outliner.draw(frame.t)

        fires = self.registry.announce(self._stamp, frame.t)
        pictures: list[Picture] = []
        with self._optional.attempt("taking pictures", frame.t):
            pictures = self._pictures.take(frame, list(looks), self.registry, self._stamp, at_once)
        return [*fires, *pictures]

    def finish(self, t: float) -> list[Fire]:
        """At the end of a flight: the outlines that were still to be drawn."""
        with self._optional.attempt("outlining", t):
            self._outliner.draw(t, ending=True)
        return self.registry.announce(self._stamp, t)

    def problems(self) -> list[Problem]:
        """What has lately been left out of the fires' messages."""
        return self._optional.problems()

    def continue_as(self, incident: str, numbers: Collection[int]) -> list[Fire]:
        """Carry these fires into another incident. Gives their latest messages, renamed."""
        if len(numbers) < len(self.registry.records):  # its heat would be that of fires left behind
            self._outliner = Outliner(self.registry, self._padding)
        self.registry.continue_as(incident, numbers)
        return [each.announced for each in self.registry.records.values() if each.announced]

    def _map_flames(
        self, numbering: LookNumbering, view: View, fixes: dict[Track, Fix], examined: Sequence[Box]
    ) -> None:
        """Group the look's flames, number the groups, and paint the wide ones on the heat map."""
        frame = numbering.frame
        rough = self._projector.is_rough(frame, view)
        near_outline = self._outliner.is_near(view)
        image = None
        groups = None
        with self._optional.attempt("outlining", frame.t):
            if not rough:
                image = self._ground_image(numbering, view, fixes, examined, near_outline)
            groups = self._groups(numbering, view, fixes, image)
        if groups is None:
            image = None
            groups = self._groups(numbering, view, fixes, None)

        asks_picture = groups and self._any_unplaced_in_view()
        neighbours = self._neighbours(frame.camera, view) if asks_picture else None
        numbers = numbering.number_flames(groups, neighbours, rough)

        wide = [(n, group) for n, group in zip(numbers, groups, strict=True) if n and group.regions]
        if image and (wide or near_outline):
            with self._optional.attempt("outlining", frame.t):
                plane = self._outliner.plane(view)
                self._outliner.update(image, plane, wide, frame.t, self._stamp.utc_offset)

    def _ground_image(
        self,
        numbering: LookNumbering,
        view: View,
        fixes: dict[Track, Fix],
        examined: Sequence[Box],
        near_outline: bool,
    ) -> GroundImage | None:
        """The frame on the ground, if an outline may come of it."""
        frame = numbering.frame
        drawn = [track for track, fix in fixes.items() if self._may_be_wide(fix)]
        if near_outline or any(map(numbering.counts, drawn)):
            flames = [track.sighting for track in drawn] + self._unsought_flames(frame, view)
            plane = self._outliner.plane(view)
            return self._projector.project(frame, view, plane, flames, examined, near_outline)
        if not fixes:
            self._projector.learn_ambient(frame)
        return None

    def _groups(
        self,
        numbering: LookNumbering,
        view: View,
        fixes: dict[Track, Fix],
        image: GroundImage | None,
    ) -> list[FlameGroup]:
        """The separate things that the flames make."""
        regions = {}
        if image:
            drawn = [track for track, fix in fixes.items() if self._may_be_wide(fix)]
            found = image.regions_of([track.sighting.box for track in drawn], view.size)
            regions = dict(zip(drawn, found, strict=True))
        flames = [Flame(track, fix, regions.get(track, ())) for track, fix in fixes.items()]
        plane = self._outliner.plane(view)
        grouper = FlameGrouper(view.size, image, plane, padding_m(self._padding))
        return grouper.groups(flames, self._policy, by_boxes=numbering.camera_kind == "rgb")

    def _unsought_flames(self, frame: Frame, view: View) -> list[Sighting]:
        """Numbered flames that this look was not meant to find, such as a front beside a tile.

        They burn on, so their pixels must not be mapped as cold.
        """
        return [
            track.sighting_now(view.size)
            for track in self._trackers[frame.camera].tracks
            if track.fire_id
            and track.sighting.label != "smoke"
            and track.sought_t == track.seen_t
            and 0 < frame.t - track.seen_t <= BURNS_ON_S
        ]

    def _may_be_wide(self, fix: Fix) -> bool:
        """Whether it may be part of an outline. In mop-up, a small spot never is."""
        return self._policy.joins_parts or 2 * fix.size_m > LEAST_OUTLINED_M

    def _neighbours(self, camera: Camera, view: View | None) -> PictureNeighbours:
        from_side = view is not None and view.looks_from_side
        return PictureNeighbours(self._trackers, camera, self.registry, self._settings, from_side)

    def _any_unplaced_in_view(self) -> bool:
        """Whether a track's fire is not a placed flame. Between those, only the ground decides."""
        tracks = (track for tracker in self._trackers.values() for track in tracker.tracks)
        numbers = {self.registry.current(number) for number in {each.fire_id for each in tracks}}
        places = (self.registry.place(number) for number in numbers if number)
        return any(place is None or place.grade != Grade.FLAME for place in places)
