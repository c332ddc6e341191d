"""What the pictures alone say of a track's identity: which numbered tracks lie beside it."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from emberhawk.fires.pairs import connected_groups
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Track, Tracker
from emberhawk.frames import Camera
from emberhawk.geo.alignment import picture_scale
from emberhawk.settings import Settings
from emberhawk.settings.policy import Policy

TOUCHING = 0.02  # of the picture's width
IN_VIEW_S = 1.5
FOOT_SHARE = 1 / 3  # of an upright plume's height: its own flames lie no higher
MOST_NEIGHBOURS = 8


class PictureNeighbours:
    """The numbered tracks of the cameras that look the same way, laid over the picture of one.

    `from_side` says that plumes stand upright in that picture.
    """

    def __init__(
        self,
        trackers: Mapping[Camera, Tracker],
        camera: Camera,
        registry: Registry,
        settings: Settings,
        from_side: bool,
    ) -> None:
        self._from_side = from_side
        self._share = Policy.of(settings).same_picture_share
        self._registry = registry
        numbered: list[tuple[Track, float]] = []
        for name, tracker in trackers.items():
            scale = picture_scale(settings, name, onto=camera)
            if scale:
                numbered += [(track, scale) for track in tracker.tracks if track.fire_id]
        self._tracks = [track for track, _ in numbered]
        corners = np.reshape([track.box * scale for track, scale in numbered], (-1, 4))
        self._boxes = shapely.box(*corners.T)
        self._doubts = np.array([track.doubt * scale for track, scale in numbered])
        self._tree = shapely.STRtree(self._boxes)

    def of(self, tracks: Sequence[Track], placed: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The numbers of the fires that touch these tracks, and of those beside them.

        For something that is `placed`, only tracks still in view count.
        """
        if not self._tracks:
            return (), ()
        own = shapely.multipolygons(shapely.box(*np.array([track.box for track in tracks]).T))
        near = self._tree.query(own.envelope, "dwithin", self._share + self._doubts.max())
        gaps = shapely.distance(own, self._boxes[near])
        touching: list[int] = []
        beside: list[int] = []
        for row in np.argsort(gaps - self._doubts[near])[:MOST_NEIGHBOURS].tolist():
            other = self._tracks[near[row]]
            number = self._registry.current(other.fire_id)
            unseen_s = tracks[0].seen_t - other.seen_t
            if number is None or other in tracks or (placed and unseen_s > IN_VIEW_S):
                continue
            touches = unseen_s == 0 and gaps[row] <= (0 if placed else TOUCHING)
            behind = placed and self._from_side and _behind_plume(tracks[0], other)
            if touches and not behind:
                touching.append(number)
            if gaps[row] - self._doubts[near[row]] <= self._share:
                beside.append(number)
        return tuple(touching), tuple(beside)


def _behind_plume(one: Track, other: Track) -> bool:
    """Whether one is a flame that shows high up in the other's smoke, and so lies beyond it."""
    flame, plume = sorted((one, other), key=lambda track: track.sighting.label == "smoke")
    if flame.sighting.label == "smoke" or plume.sighting.label != "smoke":
        return False
    _, top, _, bottom = plume.box
    return bool(flame.box[3] < bottom - FOOT_SHARE * (bottom - top))


def side_by_side(tracks: Sequence[Track], share: float) -> list[list[Track]]:
    """The tracks, in chains whose boxes lie within this share of the picture of one another."""
    corners = np.reshape([track.box for track in tracks], (-1, 4))
    padded = shapely.box(*(corners + np.array([-1, -1, 1, 1]) * share / 2).T)
    clumps = shapely.get_parts(shapely.union_all(padded))
    rows, clump_of = shapely.STRtree(clumps).query(shapely.centroid(padded), "intersects")
    pairs = np.column_stack([rows, len(tracks) + clump_of])
    groups = connected_groups(len(tracks) + len(clumps), pairs)
    return [[tracks[row] for row in group if row < len(tracks)] for group in groups]
