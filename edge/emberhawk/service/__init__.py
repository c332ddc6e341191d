"""The rim of `run`: threads, the clock and the links, round one pipeline."""

from emberhawk.service.daemon import Service

__all__ = ["Service"]
