"""Matching a frame's spots with the known ones, by their pattern."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from emberhawk.fires.observation import SURE_M, KnownFire, Observation, Place
from emberhawk.fires.pairs import nearest_pairs
from emberhawk.frames import Array
from emberhawk.geo.looks import LONGEST_DELAY_S
from emberhawk.geo.plane import Plane, as_points

SPOT_TOLERANCE_M = 4.5  # once a frame's shared error is taken out
PATTERN_TOLERANCE_M = 1.5  # two steps that differ by less vote for each other
LOYALTY_M = 1.5  # a track keeps its number unless another fire is this much nearer
LOYAL_VOTE = 1.5  # what a spot's vote for its own track's fire counts
ONE_VOTE_SHARE = 0.6  # of the doubt: the longest slide that one spot alone can argue for
FAR_SLIDE_VOTES = 3  # a slide past SURE_M takes this many
# In radii of the frame's common error: two passes differ by less, 99 times in 100. Spots in even
# rows also match one row along, so no number of votes carries a longer slide.
LONGEST_SLIDE = 1.75
DELAY_COST = 0.5  # in votes, of supposing the longest delay
MOST_VOTERS = 48
MOST_VOTES = 4000


def pattern_reach_m(places: Sequence[Place]) -> float:
    """How far from one of these spots its match may lie."""
    drift = max(math.hypot(*place.drift) for place in places)
    return _doubt_m(places) + 2 * drift * LONGEST_DELAY_S + SPOT_TOLERANCE_M


def match_pattern(spots: Sequence[Observation], known: Sequence[KnownFire]) -> dict[int, int]:
    """For each of one frame's spots, by its row, the number of one known spot at most.

    Spots may be closer together than the GPS is accurate. But a frame's spots are all wrong in
    the same way, so their pattern is first slid onto the known one.
    """
    if not (spots and known):
        return {}
    pattern = _Pattern(spots, known)
    slid = pattern.seen + pattern.shared_step()
    sizes = np.array([place.size_m for place in pattern.seen_places])
    errors = np.array([place.error_m for place in pattern.seen_places])
    unshared = (errors - np.median(errors)).clip(0, SPOT_TOLERANCE_M)
    reaches = SPOT_TOLERANCE_M + sizes + unshared
    rows, columns = pattern.tree.query(as_points(slid), "dwithin", reaches)
    distances = np.hypot(*(pattern.known[columns] - slid[rows]).T)
    pairs = nearest_pairs(rows, columns, distances - LOYALTY_M * pattern.loyal(rows, columns))
    return {row: known[column].id for row, column in pairs.items()}


class _Pattern:
    """A frame's spots and the known ones, as points on one plane."""

    def __init__(self, spots: Sequence[Observation], known: Sequence[KnownFire]) -> None:
        self.seen_places = [spot.place for spot in spots if spot.place]
        self._known_places = [fire.place for fire in known if fire.place]
        plane = Plane(self.seen_places[0].lat, self.seen_places[0].lon)
        self.seen = plane.east_north([(each.lat, each.lon) for each in self.seen_places])
        self.known = plane.east_north([(each.lat, each.lon) for each in self._known_places])
        self.tree = shapely.STRtree(as_points(self.known))
        self._followed = np.array([spot.followed[0] if spot.followed else 0 for spot in spots])
        self._longest_slide_m = LONGEST_SLIDE * spots[0].frame_error_m
        self._numbers = np.array([fire.id for fire in known])

    def loyal(self, rows: Array, columns: Array) -> Array:
        """For each pair, whether the spot's track already has that fire's number."""
        same: Array = self._followed[rows] == self._numbers[columns]
        return same

    def shared_step(self) -> Array:
        """The step that most spots agree on. A less likely one needs more of them."""
        rows, columns = self._ballot()
        steps = self.known[columns] - self.seen[rows]
        unexplained, delays = self._after_delay(steps, columns)
        doubt = _doubt_m(self.seen_places)
        costs = (unexplained / (ONE_VOTE_SHARE * doubt)) ** 2 + DELAY_COST * delays**2
        plausible = unexplained <= min(doubt, self._longest_slide_m)
        if not plausible.any():
            return np.zeros(2)
        weights = np.where(self.loyal(rows, columns), LOYAL_VOTE, 1)[plausible]
        steps = steps[plausible]
        points = as_points(steps)
        option, voter = shapely.STRtree(points).query(points, "dwithin", PATTERN_TOLERANCE_M)
        votes = np.bincount(option, weights[voter])
        too_far = (unexplained[plausible] > SURE_M) & (np.bincount(option) < FAR_SLIDE_VOTES)
        scores = np.where(too_far, 0, votes - costs[plausible])
        if scores.max() <= 0:
            return np.zeros(2)
        step: Array = steps[voter[option == scores.argmax()]].mean(0)
        return step

    def _ballot(self) -> tuple[Array, Array]:
        """Pairs of a seen and a known spot, from few enough spots that the cost stays level."""
        voters = np.unique(np.linspace(0, len(self.seen) - 1, MOST_VOTERS).astype(int))
        reach = pattern_reach_m(self.seen_places)
        rows, columns = self.tree.query(as_points(self.seen[voters]), "dwithin", reach)
        every = min(len(rows) // MOST_VOTES + 1, MOST_VOTERS // (2 * FAR_SLIDE_VOTES))
        kept = rows % every == 0
        return voters[rows[kept]], columns[kept]

    def _after_delay(self, steps: Array, columns: Array) -> tuple[Array, Array]:
        """What is left of each step at the video's likeliest delay, and that delay from 0 to 1."""
        known_drifts = np.array([place.drift for place in self._known_places])[columns]
        longest = (known_drifts - self.seen_places[0].drift) * LONGEST_DELAY_S
        lengths = np.maximum((longest**2).sum(1), PATTERN_TOLERANCE_M**2)
        delays = ((steps * longest).sum(1) / lengths).clip(0, 1)
        return np.hypot(*(steps - delays[:, None] * longest).T), delays


def _doubt_m(places: Sequence[Place]) -> float:
    """The error between two passes."""
    errors = [place.steady_error_m or place.error_m for place in places]
    return math.sqrt(2) * float(np.median(errors))
