"""The interface between the models and whatever computes them."""

from collections.abc import Callable
from typing import Protocol

from emberhawk.frames import Array
from emberhawk.runtime.bundle import Bundle

# Float32 inputs by name to outputs by name, all of the graph's own static shapes.
Network = Callable[[dict[str, Array]], dict[str, Array]]


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        """`weights` is the file that the graph's external data points into."""
        ...
