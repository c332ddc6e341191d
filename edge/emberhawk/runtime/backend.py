"""The interface between the models and whatever computes them."""

from collections.abc import Callable
from typing import Protocol

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.runtime.bundle import Bundle

# Float32 inputs by name to outputs by name, all of the graph's own static shapes.
Network = Callable[[dict[str, Array]], dict[str, Array]]


class BackendError(InputError):
    """This back end does not work, though another may."""


class NotInstalled(BackendError):
    """The back end's package is absent, so trying again cannot help."""


class EngineMissing(BackendError):
    """The back end has no sound engine for a graph. Building one would mend it."""


class Backend(Protocol):
    """One way to compute a bundle's graphs."""

    @property
    def name(self) -> str: ...

    def load(self, bundle: Bundle, graph: str, weights: str) -> Network:
        """Quick: it never builds. `weights` is the file that the graph's data points into."""
        ...

    def build(self, bundle: Bundle, graph: str, weights: str) -> None:
        """Make the engine that `load` needs, if it needs one. This may take minutes."""
        ...
