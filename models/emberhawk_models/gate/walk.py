"""The policy's walk over cached features, in clip mode and in stream mode."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from emberhawk_models.gate.model import GFLOPS, Gate, Pacing
from emberhawk_models.gate.streams import RATE_HZ, Streams

Chooser = Callable[[Tensor], Tensor]  # the policy's logits to one-hot actions


@dataclass(frozen=True)
class Walk:
    """All but `pacing` and `state` are stream by step. A step past a stream's end is not `live`."""

    pacing: Pacing
    state: Tensor
    logits: Tensor
    burning: Tensor
    actions: Tensor
    live: Tensor

    def shares(self) -> Tensor:
        return self.actions[self.live].mean(0)

    def gflops(self) -> Tensor:
        """The backbone's cost for each stream, without the station points."""
        costs = self.actions.new_tensor([GFLOPS[size] for size in self.pacing.sizes])
        return (self.actions @ costs * self.live).sum(1)


def likeliest(logits: Tensor) -> Tensor:
    return torch.eye(logits.shape[1], device=logits.device)[logits.argmax(1)]


def at_random(logits: Tensor) -> Tensor:
    return likeliest(torch.rand_like(logits))


def station_points(length: int, count: int, clip_mode: bool) -> Tensor:
    """For each position, the frame that the policy sees as its station point."""
    positions = torch.arange(length)
    if not clip_mode:
        return positions - positions % round(RATE_HZ)
    stations = torch.arange(1, count + 1) * length // (count + 1)
    return stations[torch.searchsorted(stations, positions, right=True).clamp(max=count - 1)]


def walk(gate: Gate, streams: Streams, state: Tensor, choose: Chooser, clip_mode: bool) -> Walk:
    pacing, (count, length) = gate.pacing, streams.burning.shape
    rows, every_action = torch.arange(count)[:, None], torch.arange(len(pacing.frames))
    stations = station_points(length, max(pacing.stations, 1), clip_mode).to(state.device)
    strides = torch.tensor(pacing.frames, device=state.device)
    at = strides.new_full((count,), -1)
    steps = []
    while (live := at < length - 1).any():
        station = streams.features[rows[:, 0], stations[at.clamp(min=0)], 0]
        action = choose(gate.policy(state, station * bool(pacing.stations)))
        ends = (at[:, None] + strides).clamp(max=length - 1)
        # The weighted sum picks one clip, and lets the gradient reach the choice.
        features = (streams.features[rows, ends, every_action] * action[..., None]).sum(1)
        state = torch.where(live[:, None], gate.memory.gru(features, state), state)
        at = ends[rows[:, 0], action.argmax(1)]
        steps.append((gate.memory.now(state)[:, 0], streams.burning[rows[:, 0], at], action, live))
    return Walk(pacing, state, *(torch.stack(column, 1) for column in zip(*steps, strict=True)))
