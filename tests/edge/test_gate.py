from collections import Counter

import numpy as np
import pytest

from emberhawk.frames import Frame
from emberhawk.perception.gate import Gate
from emberhawk.runtime.bundle import open_bundle
from scenes import meadow


class Recorder:
    """A back end whose policy always prefers one action, and after it the longer ones."""

    def __init__(self, action, score):
        self.policy = np.array([[0.1, 0.2, 0.3, 0.4]]) + np.eye(4)[action]
        self.score, self.calls, self.state = np.array(score), [], 0

    def load(self, bundle, graph, weights):
        def network(inputs):
            self.calls.append(graph)
            self.state = inputs.get("state", self.state - 1) + 1
            out = {"score": self.score, "next_state": self.state, "policy": self.policy}
            return out | {"features": 0}

        return network


def watch_10_s(action, score, fps=30):
    backend, pixels = Recorder(action, score), meadow(32, 32)
    gate = Gate(open_bundle(), backend)
    for index in range(10 * fps):
        gate.watch(Frame("rgb", index, index / fps, pixels))
    return Counter(backend.calls), np.max(backend.state)


@pytest.mark.parametrize("fps", [15, 30, 60])
@pytest.mark.parametrize(("action", "size", "steps"), [(1, 168, 50), (2, 112, 30), (3, 84, 22)])
def test_the_policy_sets_the_pace_in_seconds_and_the_state_is_carried(fps, action, size, steps):
    calls, state = watch_10_s(action, open_bundle().manifest.gate.threshold - 0.05, fps)
    assert state == calls["gate-step.onnx"] == pytest.approx(steps, abs=3)
    assert 7 <= calls["gate-224.onnx"] <= 10  # the station points, which are read as clips too
    assert calls[f"gate-{size}.onnx"] + calls["gate-224.onnx"] == calls["gate-step.onnx"]


@pytest.mark.parametrize("score", [0.05, 0.95])
def test_a_gate_that_is_sure_reads_only_cheap_clips(score):
    calls, _ = watch_10_s(1, score)
    assert calls["gate-168.onnx"] == 0 and calls["gate-84.onnx"] > 10
