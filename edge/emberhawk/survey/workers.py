"""Examining a card's photographs on every core, with only a few in memory at a time."""

import logging
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from logging.handlers import BufferingHandler

import cv2

from emberhawk.errors import InputError
from emberhawk.settings import Settings
from emberhawk.survey.card import Photograph
from emberhawk.survey.examination import Examined, PhotographExaminer, Unreadable

PHOTOGRAPHS_A_WORKER = 8  # fewer are not worth a process's start
WAITING_A_WORKER = 2

log = logging.getLogger(__name__)

Outcome = tuple[Examined | Unreadable, list[str]]

# In a worker's process: its examiner, and what that has logged.
_worker: list[PhotographExaminer] = []
_warnings = BufferingHandler(capacity=1000)


def examine_all(
    photographs: list[Photograph], settings: Settings
) -> Iterator[Examined | Unreadable]:
    """Examine each, in order. It takes processes, since DJI's degrees are decoded in Python."""
    workers = min(_cores(), len(photographs) // PHOTOGRAPHS_A_WORKER)
    if workers < 2:
        yield from map(PhotographExaminer(settings), photographs)
        return
    spawning = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, spawning, _start_worker, (settings,))
    waiting: deque[Future[Outcome]] = deque()
    try:
        for photograph in photographs:
            waiting.append(pool.submit(_examine_in_worker, photograph))
            if len(waiting) > WAITING_A_WORKER * workers:
                yield _collected(waiting.popleft())
        yield from map(_collected, waiting)
    except BrokenProcessPool:
        raise InputError("a worker was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _collected(future: Future[Outcome]) -> Examined | Unreadable:
    result, warnings = future.result()
    for warning in warnings:
        log.warning("%s", warning)
    return result


def _start_worker(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the work
    cv2.setNumThreads(1)
    logging.getLogger().addHandler(_warnings)
    _worker.append(PhotographExaminer(settings))


def _examine_in_worker(photograph: Photograph) -> Outcome:
    """Gives the result, and the warnings that the parent should show."""
    _warnings.flush()
    result = _worker[0](photograph)
    return result, [record.getMessage() for record in _warnings.buffer]
