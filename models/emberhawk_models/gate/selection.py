"""Frame selection: the fewer frames that the policy would fuse, the more each of them says."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from emberhawk.frames import Array
from emberhawk_models.datasets.stills import fit
from emberhawk_models.datasets.video import Clip
from emberhawk_models.gate.model import STATE, Gate
from emberhawk_models.gate.streams import WINDOW, encode_clips
from emberhawk_models.gate.walk import likeliest, station_points
from emberhawk_models.recipes import Score

DECAY = 0.9  # for each frame from the clip's centre


@torch.no_grad()
def frame_scores(gate: Gate, frames: list[Array]) -> dict[str, Array]:
    """S1 takes the action drawn, S2 and S3 the softmaxes. Only the clips walked are encoded."""
    count = gate.pacing.stations
    points = station_points(len(frames), max(count, 1), clip_mode=True).tolist()
    stations = {at: encode_clips(gate, frames, [at], 0) * bool(count) for at in set(points)}
    state, worths = stations[points[0]].new_zeros(1, STATE), 1 / torch.tensor(gate.pacing.frames)
    scores: dict[str, list[float]] = {"S1": [], "S2": [], "S3": []}
    read = 0
    while read < len(frames):
        logits = gate.policy(state, stations[points[max(read - 1, 0)]]).cpu()
        noisy = logits - torch.empty_like(logits).exponential_().log()  # Gumbel noise
        action = int(noisy.argmax())
        length = min(gate.pacing.frames[action], len(frames) - read)
        read += length
        state = gate.memory.gru(encode_clips(gate, frames, [read - 1], action), state)
        decay = DECAY ** np.abs(np.arange(length) - length // 2)
        beliefs = {"S1": likeliest(noisy), "S2": logits.softmax(1), "S3": noisy.softmax(1)}
        for name, belief in beliefs.items():
            scores[name] += list(float(belief[0] @ worths) * decay)
    return {name: np.array(values) for name, values in scores.items()}


def best(scores: Array, count: int) -> Array:
    """In the order of time. S1 has many ties, and chance breaks them, so that none bunch early."""
    shuffled = torch.randperm(len(scores)).numpy()
    return np.sort(shuffled[np.argsort(-scores[shuffled], kind="stable")[:count]])


def select_frames(gate: Gate, video: Path, count: int, score: Score, out: Path) -> Iterator[Path]:
    clip, scores = Clip(video, 0, 0, None), []
    frames = (fit(pixels) for _, pixels in clip.read())
    windows = iter(lambda: list(islice(frames, WINDOW)), [])
    for window in track(windows, "scoring", console=Console(stderr=True), transient=True):
        scores.append(frame_scores(gate, window)[score])
    chosen = set(best(np.concatenate(scores), count).tolist())
    out.mkdir(parents=True, exist_ok=True)
    for index, pixels in clip.read():
        if index in chosen:
            cv2.imencode(".jpg", pixels)[1].tofile(path := out / f"{video.stem}-{index:06}.jpg")
            yield path
