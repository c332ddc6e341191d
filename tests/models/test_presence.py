import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from ultralytics.cfg import get_cfg

from emberhawk_models.datasets.stills import Still
from emberhawk_models.datasets.views import View
from emberhawk_models.detector.collage import Collage, Piece
from emberhawk_models.detector.dataset import Collages
from emberhawk_models.detector.presence import presence_loss
from emberhawk_models.detector.train import starting_model
from emberhawk_models.recipes import DETECTOR
from emberhawk_models.run import Run
from scenes import meadow

WHOLE = View(np.full(2, 0.5), np.ones(2), 0, False)
GRIDS = [torch.Size([8, 8]), torch.Size([4, 4])]


def beside_a_meadow(box):
    fire, clear = Still("a", meadow(), True, np.array([[0, *box]])), Still("b", meadow(), False)
    pieces = [Piece(fire, WHOLE, range(4), range(2)), Piece(clear, WHOLE, range(4), range(2, 4))]
    return Collage(pieces, 4).presence()


def test_only_the_best_score_in_a_pieces_boxes_rises_and_the_best_of_a_clear_piece_falls():
    presence = torch.from_numpy(beside_a_meadow([0, 0, 0.5, 0.5]))[None]
    in_box, beside_box, in_meadow = 9, 58, 64 + 7
    scores = torch.full((1, 2, 80), -5.0)
    scores[0, 0, in_box], scores[0, 0, beside_box], scores[0, 1, in_meadow] = 0, 3, 0
    loss = presence_loss(scores.requires_grad_(), GRIDS, presence)
    loss.backward()
    assert loss.item() == pytest.approx(2 * math.log(2))
    assert scores.grad[0].nonzero().tolist() == [[0, in_box], [1, in_meadow]]
    assert scores.grad[scores.grad != 0].tolist() == [-0.5, 0.5]


@pytest.mark.parametrize("box", [[0, 0, 0.1, 0.1], [0.8, 0, 1.8, 1]], ids=["speck", "cropped"])
def test_a_piece_whose_fire_hardly_shows_is_neither_burning_nor_clear(box):
    assert beside_a_meadow(box).sum((1, 2)).tolist() == [0, -8, 0, 0]


@pytest.mark.parametrize(("preset", "counts"), [("default", True), ("paper", False)])
def test_it_counts_except_in_the_papers_preset(tmp_path, preset, counts):
    model = starting_model(Run(tmp_path, tmp_path), replace(DETECTOR[preset], scale="n"))
    model.args, collages = get_cfg(), Collages([Still("a", meadow(), False)] * 2, 64)
    batch = collages.collate_fn([collages[0], collages[1]])
    parts, named = model.loss(batch | {"img": batch["img"] / 255})
    assert named["presence"] > 0 and (parts[-1] > 0) == counts
