"""How small a flame the detector finds in a 4K frame, at each setting of `rgb.tiles`.

Real flames are cut out of `boxes/`, and pasted on a mosaic of fire-free aerial pictures. The
same pictures without flames show how many each setting takes for a fire.
"""

import argparse
import os
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from emberhawk import load_settings
from emberhawk.frames import Array
from emberhawk.perception.models import Finder, load_models
from emberhawk.runtime.bundle import open_bundle
from emberhawk_models.datasets.composites import cut_out_flames
from emberhawk_models.datasets.stills import Still, boxed, unboxed

CELL, GRID, FRAMES = np.array([960, 540]), 4, 3
FLAME_PX, TILES = (12, 24, 48, 96, 192), (1, 2, 4, 8)


def burning_cell(ground: Array, flame: Array, size: int, rng: Generator) -> tuple[Array, Array]:
    """With the flame's centre. `size` is its longer side."""
    cell, scale = cv2.resize(ground, CELL.tolist()), size / max(flame.shape)
    flame = cv2.resize(flame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    sides = np.array(flame.shape[1::-1])
    x, y = corner = rng.integers(CELL - sides)
    area = cell[y : y + sides[1], x : x + sides[0]]
    area[:] = area + (flame[..., :3] - area) * flame[..., 3:]
    return cell, corner + sides / 2


def mosaic(grounds: list[Still], flames: list[Array], size: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    frame, centres = np.zeros((*GRID * CELL[::-1], 3), np.uint8), []
    for place in np.ndindex(GRID, GRID):
        ground, flame = grounds[rng.integers(len(grounds))], flames[rng.integers(len(flames))]
        cell, centre = burning_cell(ground.pixels, flame, size, rng)
        x, y = corner = CELL * place
        frame[y : y + CELL[1], x : x + CELL[0]] = cell
        centres.append(corner + centre)
    return frame, np.array(centres)


def found(look: Finder, least: float, frame: Array, centres: Array, size: int) -> Array:
    """For each flame, whether a box that would confirm a fire is centred on it."""
    seen = look(frame)
    boxes = np.reshape([s.box for s in seen if s.label == "fire" and s.score > least], (-1, 2, 2))
    hits: Array = (np.abs(centres[:, None] - boxes.mean(1)).max(2) < size).any(1)
    return hits


def false_share(look: Finder, least: dict[str, float], grounds: list[Still]) -> float:
    """Of the pictures, those under a fire or smoke box that would confirm. Repeats only pad."""
    cells, flagged = [cv2.resize(ground.pixels, CELL.tolist()) for ground in grounds], set[int]()
    for first in range(0, len(cells), GRID**2):
        shown = first + np.arange(GRID**2).reshape(GRID, GRID)
        frame = np.vstack([np.hstack([cells[n] for n in row]) for row in shown % len(cells)])
        for sighting in (s for s in look(frame) if s.score > least[s.label]):
            column, row = (np.reshape(sighting.box, (2, 2)).mean(0) // CELL).astype(int)
            flagged.add(shown[row, column])
    return sum(index in flagged for index in range(len(cells))) / len(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("EMBERHAWK_DATA", "data"))
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    least = open_bundle().manifest.detector.confirm_score
    grounds = unboxed(options.data, "aerial/clear", options.split)
    flames = cut_out_flames(boxed(options.data, options.split))
    print(f"{FRAMES * GRID**2} pastings of {len(flames)} flames at each size,", end=" ")
    print(f"and {len(grounds)} pictures without\n")
    print("| `rgb.tiles` |", *(f"{size} px |" for size in FLAME_PX), "False |")
    print("|---" * (2 + len(FLAME_PX)) + "|")
    frames = {s: [mosaic(grounds, flames, s, seed) for seed in range(FRAMES)] for s in FLAME_PX}
    for tiles in TILES:
        look = load_models(load_settings(rgb={"tiles": tiles}), ["rgb"]).finders["rgb"]
        shares = [np.mean([found(look, least["fire"], *f, s) for f in frames[s]]) for s in FLAME_PX]
        false = false_share(look, least, grounds)
        print(f"| {tiles} |", *(f"{share:.0%} |" for share in (*shares, false)), flush=True)


if __name__ == "__main__":
    main()
