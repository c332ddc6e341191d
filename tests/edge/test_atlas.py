from types import SimpleNamespace

import numpy as np
import pytest

from emberhawk.fires.atlas import Atlas
from emberhawk.geo.earth import moved, offset


def record_near(number, lat, lon, rng):
    lat, lon = moved(lat, lon, rng.uniform(-900, 900, 2))
    place = SimpleNamespace(lat=lat, lon=lon, radius_m=rng.choice([2, 25, 400]), size_m=3)
    return SimpleNamespace(id=number, place=place if rng.random() < 0.9 else None, sightlines=[])


@pytest.mark.parametrize("centre", [(40, -120), (0, 0), (-17, 180), (78, 15)])
def test_nearby_gives_what_measuring_to_every_fire_would_also_after_fires_move(centre):
    rng, atlas = np.random.default_rng(0), Atlas()
    atlas.file(*(record_near(number, *centre, rng) for number in [*range(1, 300)] * 2))
    places = {number: record.place for number, record in atlas.items() if record.place}
    for within in (0, 30, 150, 500, 2000) * 4:
        here = moved(*centre, rng.uniform(-900, 900, 2))
        away = {n: np.hypot(*offset(*here, (p.lat, p.lon))) for n, p in places.items()}
        near = [n for n, p in places.items() if away[n] <= within + p.radius_m + p.size_m]
        assert [r.id for r, _ in atlas.nearby(*here, within)] == sorted(near, key=away.get)
