"""Change against the ground, through a noisy camera that moves, turns and changes exposure."""

from functools import partial

import cv2
import numpy as np
import pytest
import shapely

from blue_eyed import BlueEyed, scripted_bundle
from emberhawk import Detection, Fire, load_settings
from emberhawk.fires.tracks import Confirmation, Tracker
from emberhawk.frames import Frame
from emberhawk.geo.plane import Plane
from emberhawk.geo.poses import Location
from emberhawk.geo.windows import Findings
from emberhawk.messages import Sighting, Stamper
from emberhawk.observing.liveliness import ChangeJudge, Liveliness, liveliness
from emberhawk.perception.change import Change, Snapshot
from emberhawk.perception.models import Models
from emberhawk.perception.rgb import RgbFinder
from emberhawk.perception.stirs import StirFinder
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.choice import CPU
from scenes import meadow

SIZE = (960, 540)
GROUND = meadow(1000, 1100)
NOISE = np.random.default_rng(0).normal(0, 2, (SIZE[1], SIZE[0], 3)).round().astype(np.int16)
PLACE = (500, 400)
SIDE = 40


def motion_at(t):
    """From the ground's pixels to the frame's."""
    turn = cv2.getRotationMatrix2D(PLACE, 1.5 * t, 1 + 0.01 * t)
    turn[:, 2] -= [50 + 7.3 * t, 30 + 61.7 * t]
    return np.vstack([turn, [0, 0, 1]])


def filmed(t, flickering):
    ground = GROUND.copy()
    shades = np.random.default_rng(round(10 * t) if flickering else 0).integers(160, size=(5, 5))
    x, y = PLACE
    ground[y : y + SIDE, x : x + SIDE] = (255, 0, 0)
    ground[y : y + SIDE, x : x + SIDE, 1] = cv2.resize(shades.astype(np.uint8), (SIDE, SIDE))
    frame = cv2.warpAffine(ground, motion_at(t)[:2], SIZE)
    noise = np.roll(NOISE, round(100 * t), 0) + round(4 * np.sin(3 * t))
    frame = cv2.add(frame, noise, dtype=cv2.CV_8U)
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1)


def box_at(t):
    corners = np.array([[PLACE, np.add(PLACE, SIDE)]], float)
    return tuple(cv2.transform(corners, motion_at(t)[:2]).ravel())


@pytest.mark.parametrize("wrong_px", [0, 4])
@pytest.mark.parametrize(
    ("flickering", "expected"), [(False, Liveliness.STILL), (True, Liveliness.CHANGING)]
)
def test_a_roof_keeps_still_and_a_flame_does_not(flickering, expected, wrong_px):
    snapshot = Snapshot(filmed(0, flickering), box_at(0))
    motion = motion_at(0.6) @ np.linalg.inv(motion_at(0))
    motion[:2, 2] += wrong_px
    assert liveliness(snapshot.change(filmed(0.6, flickering), motion)) == expected


@pytest.mark.parametrize("change", [Change(9, 8), Change(9, None), None])
def test_change_under_parallax_or_with_no_ground_beside_it_is_unclear(change):
    assert liveliness(change) == Liveliness.UNCLEAR


def test_a_slight_change_that_the_surroundings_share_is_none():
    assert liveliness(Change(1.9, 1.7)) == Liveliness.STILL


@pytest.mark.parametrize(
    "box", [(0, 0, *SIZE), (0, 0, 3, 3), (957, 537, 960, 540), (0, 200, 960, 201)]
)
def test_a_box_of_any_shape_is_still_in_its_own_frame_and_unknown_once_out_of_view(box):
    frame = filmed(0, False)
    snapshot = Snapshot(frame, box)
    assert snapshot.change(frame, np.eye(3)).inside < 0.1
    assert snapshot.change(frame, np.array([[1, 0, 0], [0, 1, 2000], [0, 0, 1.0]])) is None


def with_flame(seed, left, side):
    shades = np.random.default_rng(seed).integers(256, size=(5, 5, 3), dtype=np.uint8)
    picture = GROUND.copy()
    picture[500 : 500 + side, left : left + side] = cv2.resize(shades, (side, side))
    return picture


def test_a_small_flame_in_a_large_box_is_not_still():
    snapshot = Snapshot(with_flame(0, 500, 30), (470, 470, 570, 570))
    assert liveliness(snapshot.change(with_flame(1, 500, 30), np.eye(3))) != Liveliness.STILL


def test_a_plume_that_drifts_over_plain_ground_is_not_still():
    def plume(centre):
        y, x = np.mgrid[:540, :960]
        grey = 90 + 140 * np.exp(-((x - centre) ** 2 + (y - 300) ** 2) / 4000)
        return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)

    snapshot = Snapshot(plume(400), (300, 200, 500, 400))
    assert liveliness(snapshot.change(plume(400), np.eye(3))) == Liveliness.STILL
    assert liveliness(snapshot.change(plume(425), np.eye(3))) != Liveliness.STILL


def test_a_flame_that_takes_over_a_roofs_track_is_judged_by_its_own_change():
    spec = scripted_bundle().manifest.verifier.model_copy(update={"still_confirm_score": 0.999})
    tracker = Tracker()
    judge = ChangeJudge()
    roof = Sighting(label="fire", score=0.55, box=(500, 500, 540, 540))
    flame = Sighting(label="fire", score=0.99, box=(560, 500, 600, 540))
    for n, sighting in enumerate([roof, flame, flame, flame]):
        frame = Frame("rgb", n, n / 5, with_flame(n, 560, 40))
        needed = partial(judge.needed, bgr=frame.pixels, spec=spec)
        findings = Findings.in_whole_frame((1100, 1000), [sighting])
        tracker.update(frame, None, findings, Confirmation(spec.confirm_score, needed=needed))
    assert [track.proven for track in tracker.tracks] == [True]


@pytest.mark.parametrize("flickering", [False, True])
def test_only_a_place_that_changes_stirs(flickering):
    finder = StirFinder()
    for t in (0, 0.2, 0.4, 0.6):
        finder.remember(filmed(t, flickering), t, motion_at(t) @ np.linalg.inv(motion_at(t - 0.2)))
    centre = np.reshape(box_at(0.6), (2, 2)).mean(0)
    assert [stir.centre for stir in finder.stirs()] == flickering * [pytest.approx(centre, abs=12)]


def test_a_change_of_exposure_stirs_nothing():
    finder = StirFinder()
    stirs = []
    for t in np.arange(12) / 5:
        finder.remember(filmed(t, False), t, motion_at(t) @ np.linalg.inv(motion_at(t - 0.2)))
        stirs += finder.stirs()
    assert stirs == []


class Doubting(BlueEyed):
    """Its verifier gives every crop the same log-odds, and its detector can be blind or faint."""

    def __init__(self, log_odds, blind_looks=0, share=1, least_px=25):
        super().__init__()
        self.log_odds = log_odds
        self.blind_looks = blind_looks
        self.share = share
        self.least_px = least_px  # by default, only a tile at full resolution shows the thing

    def load(self, bundle, graph, weights):
        if graph == "verifier":
            return lambda _: {"log_odds": np.array(self.log_odds)}
        return super().load(bundle, graph, weights)

    def boxes(self, image):
        rows = super().boxes(image)
        rows[4] *= self.share * (rows[2] >= self.least_px)
        self.blind_looks -= bool(rows[4].any())
        return rows * (self.blind_looks < 0)


def pipeline_of(backend, **sections):
    bundle = scripted_bundle()
    bundle.manifest.verifier.still_confirm_score = 0.999
    bundle.manifest.verifier.changing_confirm_score = 0.7
    finder = RgbFinder(bundle, backend, None)
    models = Models(CPU, {"rgb": finder}, {}, {"rgb": finder.thresholds.confirm_score})
    settings = load_settings(schedule={"tiles_per_s": 8}, **sections)
    return Pipeline(settings, models, Stamper("hawk-1"))


def announces(flickering, backend, seconds=2.5):
    pipeline = pipeline_of(backend)
    frames = (Frame("rgb", n, n / 5, filmed(n / 5, flickering)) for n in range(round(5 * seconds)))
    return any(isinstance(each, Fire) for frame in frames for each in pipeline.feed(frame))


@pytest.mark.parametrize(("log_odds", "examined"), [(5, False), (-5, True)])
def test_ground_under_what_is_held_back_for_keeping_still_is_not_examined(log_odds, examined):
    rig = {"rgb": {"hfov_deg": 90}, "mount": {"pitch_deg": -90}}
    pipeline = pipeline_of(Doubting(log_odds, least_px=8), **rig)
    picture = GROUND[:540, :960].copy()
    picture[250:290, 460:500] = (255, 0, 0)
    messages = []
    for n in range(15):
        pipeline.locator.poses.add_location(n / 5, Location(40, 10, 100, None))
        pipeline.locator.poses.attitudes.add(n / 5, np.eye(3))
        noisy = cv2.add(picture, np.roll(NOISE, n, 0) // 2, dtype=cv2.CV_8U)
        messages += pipeline.feed(Frame("rgb", n, n / 5, noisy))
    assert all(isinstance(each, Detection) for each in messages)
    outlines = [ground.outline for look in messages for ground in look.examined]
    ground = shapely.union_all([shapely.Polygon(outline) for outline in outlines])
    assert shapely.contains_xy(ground, 10, 40) == examined
    assert shapely.contains_xy(ground, *Plane(40, 10).lat_lon((30, 0))[::-1])


@pytest.mark.parametrize(
    ("flickering", "log_odds", "announced"),
    [(False, 5, False), (False, 9, True), (True, 1.2, True), (True, 0.3, False)],
)
def test_a_still_thing_needs_a_higher_score_and_a_changing_one_a_lower(
    flickering, log_odds, announced
):
    assert announces(flickering, Doubting(log_odds)) == announced


@pytest.mark.parametrize("flickering", [False, True])
def test_a_fire_that_the_first_looks_miss_is_looked_at_again_if_it_stirs(flickering):
    assert announces(flickering, Doubting(9, blind_looks=2), seconds=3) == flickering


@pytest.mark.parametrize("flickering", [False, True])
def test_a_faint_proposal_is_judged_only_where_something_stirs(flickering):
    assert announces(flickering, Doubting(12, share=0.1)) == flickering
