import math

from emberhawk.sim.sortie import WORLD
from running import emberhawk, messages


def test_the_demo_finds_and_places_every_fire_with_both_cameras():
    result = emberhawk("demo", "--json")
    fires = list({fire["id"]: fire for fire in messages(result, "fire")}.values())
    assert result.returncode == 0 and "True position" in result.stderr
    assert len(fires) == len(WORLD.fires)
    for fire, blaze in zip(fires, WORLD.fires, strict=True):
        place = fire["position"]
        miss = math.dist(WORLD.east_north(place["lat"], place["lon"]), (blaze.east, blaze.north))
        assert miss < place["error_m"] < 15
        assert fire["sensors"] == ["rgb", "thermal"]
