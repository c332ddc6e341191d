import numpy as np
import pytest

from emberhawk.frames import Frame
from emberhawk.perception.gate import Gate
from emberhawk.runtime.bundle import open_bundle
from scenes import meadow


class Recorder:
    """A back end whose policy always picks one action."""

    def __init__(self, action):
        self.action, self.calls = action, []

    def load(self, bundle, graph, weights):
        def network(inputs):
            self.calls.append(graph)
            state = inputs.get("state", 0) + 1
            return {
                "features": 0,
                "score": np.max(state) / 1e3,
                "next_state": state,
                "policy": np.eye(4)[self.action],
            }

        return network


@pytest.mark.parametrize("fps", [15, 30, 60])
@pytest.mark.parametrize(("action", "size", "steps"), [(1, 168, 50), (2, 112, 30), (3, 84, 22)])
def test_the_policy_sets_the_pace_in_seconds_and_the_state_is_carried(fps, action, size, steps):
    backend, pixels = Recorder(action), meadow(32, 32)
    gate = Gate(open_bundle(), backend)
    for index in range(10 * fps):
        gate.watch(Frame("rgb", index, index / fps, pixels))
    assert backend.calls.count("gate-step.onnx") == pytest.approx(steps, abs=3)
    assert backend.calls.count(f"gate-{size}.onnx") == backend.calls.count("gate-step.onnx") - 1
    assert 7 <= backend.calls.count("gate-224.onnx") <= 10  # the station points
    assert gate.score == pytest.approx(backend.calls.count("gate-step.onnx") / 1e3)
