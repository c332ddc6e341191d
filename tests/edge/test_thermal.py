from types import SimpleNamespace
from typing import get_args

import cv2
import numpy as np
import pytest

from emberhawk import InputError
from emberhawk.capture.palettes import palette_colours, palette_levels
from emberhawk.frames import Heat
from emberhawk.perception.flicker import flickers, glow
from emberhawk.perception.patches import HeatMap
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk.settings.cameras import Palette, ThermalSettings
from emberhawk.settings.policy import MOP_UP, PATROL
from scenes import celsius, texture

FIRES = [(60, 200), (200, 90)]
SCENE = celsius(FIRES)
LEVELS = cv2.normalize(SCENE, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def finder(mopup=False, **settings):
    policy = MOP_UP if mopup else PATROL
    return ThermalFinder(open_bundle(), OnnxRuntime(), ThermalSettings(**settings), policy)


def find(pixels, mopup=False, **settings):
    return sorted(finder(mopup, **settings)(pixels), key=lambda sighting: sighting.box)


def fires(pixels, **settings):
    return [sighting for sighting in find(pixels, **settings) if sighting.label == "fire"]


def centres(found):
    return np.array([np.reshape(sighting.box, (2, 2)).mean(0) for sighting in found])


def counts(scene, kelvin_per_count):
    return ((scene + 273.15) / kelvin_per_count).round().astype(np.uint16)


@pytest.mark.parametrize(
    ("pixels", "settings", "peak"),
    [
        (SCENE, {}, 300),
        (SCENE.astype(np.float64), {"encoding": "celsius"}, 300),
        (counts(SCENE, 0.01), {"encoding": "centikelvin"}, 300),
        (counts(SCENE, 0.1), {"encoding": "decikelvin"}, 300),
        (counts(SCENE, 0.02), {"kelvin_per_count": 0.02}, 300),
        (counts(SCENE, 0.01), {}, None),
        (counts(SCENE, 0.04), {"encoding": "raw"}, None),
        (LEVELS, {}, None),
        (np.dstack([LEVELS] * 3), {}, None),
        (LEVELS.astype(np.uint16) * 257, {"encoding": "white-hot"}, None),
        (255 - LEVELS, {"encoding": "black-hot"}, None),
        *[(palette_colours(name)[LEVELS], {"encoding": name}, None) for name in get_args(Palette)],
    ],
)
def test_every_encoding_gives_the_same_fires_and_the_same_degrees_or_none(pixels, settings, peak):
    found = fires(pixels, **settings)
    assert centres(found) == pytest.approx(np.array(FIRES), abs=2)
    assert [s.peak_celsius for s in found] == [peak and pytest.approx(peak, abs=0.11)] * 2


@pytest.mark.parametrize("name", get_args(Palette))
def test_palettes_turn_back_into_their_levels(name):
    levels = np.tile(np.arange(256), (8, 1))
    assert np.abs(palette_levels(palette_colours(name)[levels], name) - levels).mean() < 2


@pytest.mark.parametrize(
    ("pixels", "encoding", "cause"),
    [
        (LEVELS, "centikelvin", "centikelvin needs 16 bits, but 8 bits came"),
        (counts(SCENE, 0.01), "celsius", "celsius needs floats, but 16 bits came"),
        (palette_colours("jet")[LEVELS], None, "false colour, but encoding white-hot is grey"),
        (palette_colours("jet")[LEVELS], "hot", "not those of encoding hot"),
        (LEVELS, "inferno", "it is grey"),
        (counts(SCENE, 0.1), "centikelvin", "reads -245 to -216 °C"),
        (SCENE + 273.15, None, "check the scale"),
        (SCENE * np.nan, None, "no pixel holds a number"),
    ],
)
def test_an_encoding_that_does_not_fit_is_refused_by_name(pixels, encoding, cause):
    with pytest.raises(InputError, match=cause):
        find(pixels, encoding=encoding)


@pytest.mark.parametrize("clip", [85, 110])
def test_a_fire_is_found_by_a_camera_that_clips_under_a_fires_reading(clip):
    (fire,) = find(counts(celsius().clip(max=clip), 0.1), encoding="decikelvin", min_score=1)
    assert (fire.label, fire.peak_is_lower_bound) == ("fire", True)
    roof = celsius(())
    roof[60:120, 100:180] = clip + np.random.default_rng(0).normal(0, 0.05, (60, 80))
    assert not find(counts(roof, 0.1), encoding="decikelvin", min_score=1)


def test_a_clipped_fire_is_found_and_its_peak_is_a_lower_bound():
    (fire,) = find(celsius().clip(max=140))
    assert (fire.peak_celsius, fire.peak_is_lower_bound) == (140, True)
    assert not find(celsius())[0].peak_is_lower_bound


def encoded(scene, encoding):
    levels = cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if encoding in ("centikelvin", "raw"):
        return counts(scene, 0.01)
    return {"celsius": scene, "white-hot": levels, "inferno": palette_colours("inferno")[levels]}[
        encoding
    ]


ENCODINGS = ["celsius", "centikelvin", "raw", "white-hot", "inferno"]


@pytest.mark.parametrize("encoding", ["centikelvin", "raw"])
@pytest.mark.parametrize(
    ("size", "rows"), [((258, 320), np.s_[-2:]), ((258, 320), np.s_[:2]), ((63, 80), np.s_[-3:])]
)
def test_telemetry_rows_raise_nothing(size, rows, encoding):
    pixels = counts(celsius([], size=size), 0.01)
    pixels[rows, ::3] = 58_744
    assert find(pixels, encoding=encoding) == []


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("reading", [40, 380])
def test_a_dead_pixel_raises_nothing(encoding, reading):
    scene = celsius([])
    scene[100, 100] = reading
    assert find(encoded(scene, encoding), encoding=encoding) == []


@pytest.mark.parametrize("gap", [np.nan, np.inf, -9999, 3.4e38])
def test_pixels_without_a_reading_raise_nothing(gap):
    scene = celsius([])
    scene[10:30, 10:30] = scene[50, 50] = gap
    assert find(scene) == []


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("roof", [np.s_[100:140, 100:180], np.s_[50:62, 200:216]])
def test_a_roof_at_65_is_no_fire(encoding, roof):
    scene = celsius([])
    scene[roof] += 47
    assert fires(encoded(scene, encoding), encoding=encoding) == []


@pytest.mark.parametrize("size", [(120, 160), (512, 640), (1024, 1280)])
def test_a_fire_of_three_pixels_survives(size):
    scene = celsius([], size=size)
    scene[50:53, 70:73] = 330
    for pixels in (scene, counts(scene, 0.04)):
        assert centres(fires(pixels)) == pytest.approx(np.array([[71.5, 51.5]]), abs=1)


def test_an_animal_on_a_sunlit_hillside_is_no_fire_to_a_coarse_sensor():
    rng = np.random.default_rng(0)
    scene = 25 + 3 * cv2.GaussianBlur(rng.standard_normal((120, 160), np.float32), (0, 0), 2)
    scene[:20], scene[-25:, 90:], scene[60, 70] = 0, 45, 45
    assert fires(counts(cv2.GaussianBlur(scene, (0, 0), 0.9), 0.01)) == []


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (33, 31)])
def test_odd_and_blank_frames_hold_no_fire(size):
    for dtype in (np.uint8, np.uint16, np.float32):
        assert find(np.full(size, 20, dtype)) == []


def test_mopup_reports_two_pixels_at_60_on_ground_at_15_but_patrol_does_not():
    scene = np.full((120, 160), 15, np.float32)
    scene[40, 80:82] = 60
    (spot,) = find(scene, mopup=True)
    assert (spot.label, spot.box, spot.peak_celsius) == ("hotspot", (80, 40, 82, 41), 60)
    assert find(scene) == []
    assert [s.box for s in find(counts(scene, 0.04), mopup=True)] == [spot.box]


def test_mopup_keeps_neighbours_apart_and_ignores_a_roof_and_a_deer():
    scene = celsius([(250, 200)])
    scene[30:32, 30:32], scene[20:50, 35:65] = 60, 75
    cv2.fillConvexPoly(scene, np.array([[100, 60], [170, 100], [140, 150], [70, 110]]), 65)
    scene[200:204, 50:56] = 36
    assert [s.label for s in find(scene, mopup=True)] == ["hotspot", "hotspot", "fire"]


@pytest.mark.parametrize(
    ("ground", "spot", "kept"), [(140, 200, False), (20, 140, True), (230, 255, True)]
)
def test_only_a_peak_well_above_the_ground_or_near_white_reaches_the_network(ground, spot, kept):
    values = np.random.default_rng(0).normal(ground, 4, (64, 64)).astype(np.float32)
    values[10, 10] = spot
    heat_map = HeatMap.of(Heat(values, "level"))
    assert ([10, 10] in heat_map.promising(heat_map.peaks()).tolist()) == kept


def judging_by(score, policy=PATROL, hotspot_score=0.7, **settings):
    """A finder whose network is a function of the level of each peak."""
    bundle = open_bundle()
    spec = bundle.manifest.thermal
    spec.min_score, spec.join_score, spec.hotspot_score = 0.9, 0.6, hotspot_score

    def network(inputs):
        return {"scores": score(inputs["patches"][:, 0, 16, 16])}

    backend = SimpleNamespace(load=lambda *_: network)
    return ThermalFinder(bundle, backend, ThermalSettings(**settings), policy)


def sure_and_doubtful(zoom=1, mopup=False):
    scene = np.full((512, 640), 20, np.uint8)
    scene[40:50, 8:32], scene[40:50, 38:60] = 250, 200  # one front, over two cells
    scene[200:210, 300:320] = 200
    find = judging_by(lambda level: level, MOP_UP if mopup else PATROL, hotspot_score=1)
    return [s for s in find(scene.repeat(zoom, 0).repeat(zoom, 1)) if s.label == "fire"]


def test_a_doubtful_peak_counts_only_where_it_adjoins_a_sure_one():
    [found] = sure_and_doubtful()
    assert (found.box, found.score) == ((8, 40, 60, 50), pytest.approx(0.98, abs=0.01))


@pytest.mark.parametrize("options", [{"zoom": 2}, {"mopup": True}])
def test_a_doubtful_peak_is_never_a_fire_of_its_own(options):
    assert len(sure_and_doubtful(**options)) == 1


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (120, 160)])
def test_a_heat_map_is_scaled_by_the_frame_s_percentiles(shape):
    values = np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)
    before = values.copy()
    heat_map = HeatMap.of(Heat(values, "level"))
    low, median, high = np.percentile(values[::3, ::3], [25, 50, 75]) / 255
    assert (heat_map.median, heat_map.spread) == pytest.approx((median, max(high - low, 1 / 255)))
    assert np.allclose(heat_map.level, before / 255)
    assert np.array_equal(values, before)


def test_on_patrol_what_is_only_suspected_is_a_hotspot():
    scene = (40 * texture()).astype(np.uint8)
    scene[40:50, 40:50], scene[200:210, 200:210] = 200, 150
    found = judging_by(lambda level: level)(scene)
    assert [(s.label, s.box) for s in found] == [("hotspot", (40, 40, 50, 50))]


def test_a_faint_point_in_raw_counts_is_a_hotspot_though_a_rock_is_hotter():
    scene = np.random.default_rng(0).normal(20, 0.05, (120, 160)).astype(np.float32)
    scene[80:, 100:], scene[40, 50] = 45, 50
    pixels = counts(cv2.GaussianBlur(scene, (0, 0), 0.9), 0.01)
    [spot] = judging_by(np.zeros_like)(pixels)
    assert (spot.label, spot.box) == ("hotspot", (49, 39, 52, 42))


def test_a_fire_in_black_hot_video_is_found_and_the_missing_encoding_is_named():
    find = finder()
    found = sorted(find(255 - LEVELS), key=lambda sighting: sighting.box)
    assert centres(found) == pytest.approx(np.array(FIRES), abs=2)
    assert {sighting.label for sighting in found} == {"fire"}
    [problem] = find.problems()
    assert (problem.code, problem.severity) == ("thermal_black_hot", "critical")
    assert not find.vouches


def test_a_dark_patch_on_grey_ground_is_a_passing_problem_but_no_fire():
    ground = np.full((64, 64), 140, np.uint8)
    patched = ground.copy()
    patched[20:30, 20:30] = 0
    find = judging_by(lambda level: level)
    assert find(patched) == find(ground) == [] and not find.vouches
    for _ in range(60):
        find(ground)
    assert find.vouches


@pytest.mark.parametrize(
    ("pixels", "encoding"),
    [(255 - LEVELS, "white-hot"), (255 - LEVELS, "black-hot"), (LEVELS, None)],
)
def test_polarity_is_not_doubted_where_it_is_set_or_plain(pixels, encoding):
    find = finder(encoding=encoding)
    find(pixels)
    assert find.vouches


def smouldering():
    """Thirty spots at about 60 °C, on ground at 12 to 24."""
    spots = np.zeros((256, 320), np.float32)
    for row, column in np.ndindex(5, 6):
        spots[28 + 50 * row :, 30 + 50 * column :][:3, :3] = 50
    return celsius([]) + cv2.GaussianBlur(spots, (0, 0), 0.6)


def shown(scene, black, white):
    return (255 * (scene - black) / (white - black)).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("window", [(12, 70), (12, 40), (0, 140), (-40, 140), (0, 300)])
def test_mopup_finds_the_same_spots_at_any_gain_that_shows_them(window):
    find = finder(mopup=True)
    assert len(find(shown(smouldering(), *window))) == 30
    assert find.vouches


@pytest.mark.parametrize(("window", "cause"), [((12, 24), "bright"), ((10, 2000), "flat")])
def test_mopup_does_not_vouch_for_ground_at_a_gain_that_hides_spots(window, cause):
    find = finder(mopup=True, encoding="white-hot")
    find(shown(smouldering(), *window))
    [problem] = find.problems()
    assert (problem.code, problem.severity) == ("thermal_gain", "critical")
    assert cause in problem.text and not find.vouches
    find(shown(smouldering(), 12, 70))
    assert find.vouches


def test_mopup_finds_spots_in_raw_counts_beside_a_blaze():
    scene = smouldering()
    scene[5:10, 5:10] = 900
    assert len(find(counts(scene, 0.04), mopup=True)) == 31


def glows_of(strengths):
    """A small spot that drifts by parts of a pixel, as in flight."""
    rows, columns = np.indices((40, 40))
    for look, strength in enumerate(strengths):
        spot = np.exp(-((rows - 20 - 0.3 * (look % 4)) ** 2 + (columns - 20) ** 2) / 2)
        ground = 10 * texture(40, 40, look)
        yield glow(Heat(ground + strength * spot, "level"), (19, 19, 22, 23))


@pytest.mark.parametrize(
    ("strengths", "expected"),
    [
        ([200, 120, 210, 140, 230, 130, 150, 220], True),
        ([200] * 8, False),
        ([200, 200, 120, 60, 60, 120, 200, 200], False),  # it passes under a tree
        ([60, 80, 110, 150, 200, 240, 250, 250], False),  # the gain settles
        ([4] * 8, False),
        ([200, 120, 210, 140], False),
    ],
)
def test_only_heat_that_swings_up_and_down_flickers(strengths, expected):
    assert flickers(list(glows_of(strengths))) == expected


def labels_of(blocks):
    """For blocks of 10 px, each given by its left edge and its level."""
    scene = (40 * texture(64, 640)).astype(np.uint8)
    for left, level in blocks:
        scene[10:20, left : left + 10] = level
    found = judging_by(lambda level: level * (level > 0.72))(scene)
    return {sighting.box[0]: sighting.label for sighting in found}


def test_one_sure_fire_makes_fire_of_suspects_and_of_bright_pixels_near_it():
    others = [(40, 180), (200, 200), (400, 180)]
    assert labels_of(others) == {200: "hotspot"}
    assert labels_of([(10, 250), *others]) == {10: "fire", 40: "fire", 200: "fire"}


def test_many_likely_peaks_are_a_front_though_none_is_sure():
    peaks = [(10 + 64 * index, 200) for index in range(4)]
    assert set(labels_of(peaks[:3]).values()) == {"hotspot"}
    assert set(labels_of(peaks).values()) == {"fire"}


def stretched(scene, percent):
    return shown(scene, *np.percentile(scene, [percent, 100 - percent]))


with_wide_view = pytest.mark.skipif(
    open_bundle().manifest.thermal.channels == 3, reason="a patch alone cannot tell these from fire"
)


@with_wide_view
def test_cool_canopy_stretched_by_auto_gain_is_no_fire():
    for seed in range(9):
        noise = np.random.default_rng(seed).standard_normal((3, 256, 320), np.float32)
        layers = [
            sigma * cv2.GaussianBlur(layer, (0, 0), sigma)
            for layer, sigma in zip(noise, (1, 4, 16), strict=True)
        ]
        assert fires(stretched(sum(layers), 2)) == []


@with_wide_view
@pytest.mark.parametrize("percent", [0, 1])
@pytest.mark.parametrize("thing", ["vehicle", "glint", "cattle"])
def test_warm_things_that_auto_gain_turns_white_are_no_fire(thing, percent):
    scene = celsius([])
    if thing == "vehicle":
        scene[100:110, 150:172], scene[101:109, 150:157] = 40, 60
    elif thing == "glint":
        scene[100:103, 150:153] = 70
    else:
        for centre in np.random.default_rng(0).integers(30, 220, (12, 2)).tolist():
            cv2.ellipse(scene, centre, (7, 3), centre[0], 0, 360, 34, cv2.FILLED)
    assert fires(stretched(cv2.GaussianBlur(scene, (0, 0), 0.7), percent)) == []


@pytest.mark.parametrize(("roughness", "label"), [(4, "fire"), (60, "hotspot")])
def test_a_doubtful_peak_is_fire_where_it_has_flattened_the_ground(roughness, label):
    scene = (20 + roughness * texture()).astype(np.uint8)
    scene[40:50, 40:50] = 255
    [found] = judging_by(lambda level: 0.75 * level)(scene)
    assert found.label == label
