import numpy as np

from emberhawk_models.datasets.composites import composites
from emberhawk_models.datasets.stills import FIRE, Still

GRASS = Still("grass", np.full((300, 400, 3), (50, 110, 60), np.uint8), False)


def lone_flame():
    pixels = np.zeros((100, 100, 3), np.uint8)
    pixels[30:70, 35:65] = (20, 140, 255)
    return Still("flame", pixels, True, np.array([[FIRE, 0.3, 0.25, 0.7, 0.75]]))


def warm_outside_the_boxes(still):
    blue, green, red = still.pixels.astype(int).transpose(2, 0, 1)
    warm = (red > 170) & (red > green) & (red - blue > 60)
    for x1, y1, x2, y2 in (still.boxes[:, 1:] * [400, 300, 400, 300]).astype(int):
        warm[max(y1 - 4, 0) : y2 + 4, max(x1 - 4, 0) : x2 + 4] = False
    return warm.sum()


def test_most_pastings_also_show_something_orange_that_is_not_boxed():
    pasted = composites([lone_flame()], [GRASS], 30, seed=0)
    assert sum(warm_outside_the_boxes(still) > 20 for still in pasted) > 15
    assert (GRASS.pixels == (50, 110, 60)).all()
