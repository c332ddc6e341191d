"""What a made-up aircraft goes on doing while something else is timed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread


@contextmanager
def repeating(step: Callable[[], None], every_s: float) -> Iterator[None]:
    """Takes the step again and again on another thread, until the block ends."""

    def repeat() -> None:
        while not ended.wait(every_s):
            step()

    ended = Event()
    thread = Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
