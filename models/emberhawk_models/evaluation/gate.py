"""The gate in clip mode, on 64-frame windows of real video, against fixed and random policies."""

from pathlib import Path

import torch
from torch import Tensor

from emberhawk.runtime.bundle import Bundle
from emberhawk_models.datasets.stills import fit
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.scores import Figures, share
from emberhawk_models.gate.model import CLIP_FRAMES, GFLOPS, STATE, Gate
from emberhawk_models.gate.streams import WINDOW, Streams, encode
from emberhawk_models.gate.walk import STATIONS, Chooser, at_random, likeliest, walk
from emberhawk_models.weights import load_weights


@torch.no_grad()
def evaluate_gate(data: Path, split: str, bundle: Bundle) -> Figures:
    spec = bundle.manifest.gate
    gate = load_weights(Gate(), bundle.folder / spec.weights).eval()
    features, burning = [], []
    for clip in clips(data, split):
        frames = [fit(pixels) for _, pixels in clip.read()]
        for start in range(0, len(frames) - WINDOW + 1, WINDOW):
            window = frames[start : start + WINDOW]
            features.append(encode(gate.backbone, window, range(WINDOW), spec.last_weight))
            burning.append([float(clip.burns_at(start + n)) for n in range(WINDOW)])
    if not features:
        return {}
    windows = Streams(torch.stack(features), torch.tensor(burning))
    torch.manual_seed(0)
    policies: dict[str, Chooser] = {"learnt": likeliest, "random": at_random}
    policies |= {f"always {frames}": _always(n) for n, frames in enumerate(CLIP_FRAMES)}
    counts = {"windows": len(features), "with_fire": int(windows.burning.amax(1).sum())}
    return counts | {name: _judge(gate, windows, choose) for name, choose in policies.items()}


def _always(action: int) -> Chooser:
    def choose(logits: Tensor) -> Tensor:
        return torch.eye(len(CLIP_FRAMES))[action].expand_as(logits)

    return choose


def _judge(gate: Gate, windows: Streams, choose: Chooser) -> Figures:
    fire = windows.burning.amax(1) > 0
    walked = walk(gate, windows, torch.zeros(len(fire), STATE), choose, clip_mode=True)
    flagged = gate.memory.ever(walked.state)[:, 0] > 0
    stations = STATIONS * GFLOPS[0] * (choose is likeliest)  # only the learnt policy reads them
    return {
        "fire_flagged": share(flagged[fire].numpy()),
        "clear_flagged": share(flagged[~fire].numpy()),
        "gflops": share((walked.gflops() + stations).numpy()),
        "action_shares": [round(value, 2) for value in walked.shares().tolist()],
    }
