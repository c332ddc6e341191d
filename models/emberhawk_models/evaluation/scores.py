"""Figures from counts."""

import numpy as np
from numpy.typing import ArrayLike

Figures = dict[str, object]


def share(hits: ArrayLike) -> float | None:
    values = np.asarray(hits)
    return round(float(values.mean()), 3) if values.size else None


def flag_shares(flagged: ArrayLike, burning: ArrayLike) -> Figures:
    said, real = np.asarray(flagged, bool), np.asarray(burning, bool)
    return {"fire_flagged": share(said[real]), "clear_flagged": share(said[~real])}


def f1(predicted: ArrayLike, truth: ArrayLike) -> float:
    said, real = np.asarray(predicted, bool), np.asarray(truth, bool)
    return round(float(2 * (said & real).sum() / max(said.sum() + real.sum(), 1)), 3)
