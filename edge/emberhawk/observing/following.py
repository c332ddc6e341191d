"""Which of the tracks that tiles found get a tile of their own in the sweep's next step."""

from emberhawk.fires.tracks import OF_LOOKS, Track
from emberhawk.geo.windows import Tiling, Window

SETTLED_EVERY_S = 0.95  # how often a track is sought once it is numbered, or has had its chance
SETTLED_SHARE = 0.4  # of the sweep's budget, at most
LEAST_SUSPECTS = 2  # that one step follows, however small the budget


class Follower:
    """Chooses the tiles that keep small sightings in view.

    A suspect is sought at every step until it is confirmed or dropped, and the rest now and then.
    """

    def __init__(self, tiling: Tiling, tiles_per_s: float) -> None:
        self._tiling = tiling
        self._tiles_per_s = tiles_per_s
        self._settled_credit = 0.0

    def tiles(self, tracks: list[Track], t: float, step_s: float) -> list[Window]:
        """The tiles of one step: first the suspects', best first, and then the settled tracks'."""
        small = [track for track in tracks if self._needs_a_tile(track)]
        budget = self._tiles_per_s * step_s

        suspects = sorted(filter(_is_suspect, small), key=lambda track: -track.sighting.score)
        suspect_tiles = self._centred_on(suspects, [], max(int(budget), LEAST_SUSPECTS))

        earned = SETTLED_SHARE * budget
        self._settled_credit = min(self._settled_credit + earned, 1 + earned)
        due = [track for track in small if _is_settled_and_due(track, t)]
        due.sort(key=lambda track: track.sought_t)
        settled_tiles = self._centred_on(due, suspect_tiles, int(self._settled_credit))
        self._settled_credit -= len(settled_tiles)
        return suspect_tiles + settled_tiles

    def _needs_a_tile(self, track: Track) -> bool:
        """Whether only a tile showed it, and it is still in the picture."""
        in_picture = self._tiling.whole.holds(track.centre_px(self._tiling.frame))
        return in_picture and not track.window.whole

    def _centred_on(self, tracks: list[Track], chosen: list[Window], most: int) -> list[Window]:
        """A tile centred on each track that no tile shows yet."""
        size = self._tiling.frame
        tiles: list[Window] = []
        for track in tracks:
            if len(tiles) >= most:
                break
            if not any(track.would_show_in(tile, size) for tile in chosen + tiles):
                centre = track.centre_px(size)
                aim = track.sighting_now(size).box
                tiles.append(self._tiling.tile_at(centre, int(track.window.shrink), aim))
        return tiles


def _is_suspect(track: Track) -> bool:
    return track.fire_id is None and len(track.scores) < OF_LOOKS


def _is_settled_and_due(track: Track, t: float) -> bool:
    return not _is_suspect(track) and t - track.sought_t >= SETTLED_EVERY_S
