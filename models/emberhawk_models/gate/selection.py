"""Frame selection: the fewer frames that the policy would fuse, the more each of them says."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from emberhawk.frames import Array
from emberhawk_models.datasets.stills import fit
from emberhawk_models.datasets.video import Clip
from emberhawk_models.gate.model import STATE, Gate
from emberhawk_models.gate.streams import WINDOW, Streams, encode
from emberhawk_models.gate.walk import likeliest, walk
from emberhawk_models.recipes import Score

DECAY = 0.9  # for each frame from the clip's centre


@torch.no_grad()
def frame_scores(gate: Gate, features: Tensor, score: Score) -> Array:
    """For the features of one window. S1 takes the action drawn, S2 and S3 the softmaxes."""
    frames, beliefs = torch.tensor(gate.pacing.frames, dtype=torch.float), []

    def draw(logits: Tensor) -> Tensor:
        noisy = logits - torch.empty_like(logits).exponential_().log()  # Gumbel noise
        beliefs.append({"S1": likeliest(noisy), "S2": logits.softmax(1), "S3": noisy.softmax(1)})
        return likeliest(noisy)

    window = Streams(features[None], features.new_zeros(1, len(features)))
    walked = walk(gate, window, features.new_zeros(1, STATE), draw, clip_mode=True)
    scores: list[float] = []
    for belief, action in zip(beliefs, walked.actions[0].cpu(), strict=True):
        length = min(int(action @ frames), len(features) - len(scores))
        from_centre = np.abs(np.arange(length) - length // 2)
        scores += list(float(belief[score][0].cpu() @ (1 / frames)) * DECAY**from_centre)
    return np.array(scores)


def best(scores: Array, count: int) -> Array:
    """In the order of time. S1 has many ties, and chance breaks them, so that none bunch early."""
    shuffled = torch.randperm(len(scores)).numpy()
    return np.sort(shuffled[np.argsort(-scores[shuffled], kind="stable")[:count]])


def select_frames(gate: Gate, video: Path, count: int, score: Score, out: Path) -> Iterator[Path]:
    clip, scores = Clip(video, 0, 0, None), []
    frames = (fit(pixels) for _, pixels in clip.read())
    windows = iter(lambda: list(islice(frames, WINDOW)), [])
    for window in track(windows, "scoring", console=Console(stderr=True), transient=True):
        scores.append(frame_scores(gate, encode(gate, window, range(len(window))), score))
    chosen = set(best(np.concatenate(scores), count).tolist())
    out.mkdir(parents=True, exist_ok=True)
    for index, pixels in clip.read():
        if index in chosen:
            cv2.imencode(".jpg", pixels)[1].tofile(path := out / f"{video.stem}-{index:06}.jpg")
            yield path
