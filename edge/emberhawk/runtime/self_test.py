"""A back end's answers, held against those that PyTorch gave when the bundle was made."""

from dataclasses import dataclass

import numpy as np

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.runtime.backend import Backend, BackendError, Network
from emberhawk.runtime.bundle import Bundle

# A row of an output may be off by this share of its length, plus the slack. That is room for FP16.
SHARE = 0.1
SLACK = 0.02
LOG_ODDS_SLACK = 1.0  # they may lie near 0, and INT8 moves them by a few tenths


@dataclass(frozen=True)
class SelfTested:
    """A back end whose networks are tested as they load, which also warms them up."""

    backend: Backend

    @property
    def name(self) -> str:
        return self.backend.name

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        network = self.backend.load(bundle, graph, weights)
        inputs, expected = stored_case(bundle, graph)
        actual = network(inputs)
        for name, values in expected.items():
            slack = LOG_ODDS_SLACK if name == "log_odds" else SLACK
            if name not in actual or not excess(actual[name], values, slack) <= 1:  # NaN fails too
                raise BackendError(f"{graph} fails its self-test: {name} is wrong")
        return network

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        self.backend.build(bundle, graph, weights)


def stored_case(bundle: Bundle, graph: str) -> tuple[dict[str, Array], dict[str, Array]]:
    """Inputs are stored as GRAPH/in/NAME in 255ths, and outputs as GRAPH/out/NAME."""
    path = bundle.checked(bundle.manifest.self_test)
    with np.load(path) as arrays:
        inputs, outputs = (
            {key.removeprefix(side): arrays[key] for key in arrays if key.startswith(side)}
            for side in (f"{graph}/in/", f"{graph}/out/")
        )
    if not outputs:
        raise InputError(f"{path}: holds no test of {graph}")
    return {name: np.divide(v, 255, dtype=np.float32) for name, v in inputs.items()}, outputs


def excess(actual: Array, expected: Array, slack: float = SLACK) -> float:
    """The worst row's error, as a share of what is allowed."""
    if actual.shape != expected.shape:
        return np.inf
    wanted = expected.astype(np.float32)
    allowed = SHARE * np.linalg.norm(wanted, axis=-1) + slack
    return float(np.max(np.linalg.norm(actual - wanted, axis=-1) / allowed))
