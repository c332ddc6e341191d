"""Speed on this board, for each back end."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2

from emberhawk.bench.live import fly
from emberhawk.bench.scene import film
from emberhawk.bench.stages import Stages
from emberhawk.links.zeromq import free_endpoint
from emberhawk.runtime.backend import BackendError, EngineMissing
from emberhawk.runtime.choice import BACKENDS, open_backend
from emberhawk.settings import Settings
from emberhawk.settings.perception import BackendName

Figures = dict[str, Any]


def measure(own: Settings, seconds: int) -> Iterator[Figures]:
    """Time each back end on a made scene, without the cameras, links and storage of `own`."""
    with TemporaryDirectory() as folder:
        scene = film(Path(folder), seconds)
        for name in BACKENDS if own.models.backend == "auto" else [own.models.backend]:
            settings = _settings(own, scene, name)
            try:
                figures = {"stages_ms": _apart(_stages, settings, name)}
                figures |= asdict(_apart(fly, settings))
            except EngineMissing:
                figures = {"unavailable": "no engines yet; run build-engines"}
            except (BackendError, BrokenProcessPool) as error:
                figures = {"unavailable": str(error)}
            yield {"type": "bench", "backend": name} | figures


def _settings(own: Settings, scene: Figures, backend: BackendName) -> Settings:
    tree = own.model_dump(include={"profile", "gate", "schedule", "models"}) | scene
    tree["models"] |= {"backend": backend}
    return Settings.model_validate(tree | {"zmq": {"bind": free_endpoint()}})


def _stages(settings: Settings, backend: BackendName) -> dict[str, float]:
    return Stages(settings, open_backend(backend, settings.models)).measure()


def _apart(task: Callable[..., Any], *arguments: object) -> Any:
    """Run a task in a new process, where its memory is its own and a crash spares the others."""
    with ProcessPoolExecutor(1, get_context("spawn"), _like_the_service) as pool:
        return pool.submit(task, *arguments).result()


def _like_the_service() -> None:
    cv2.setNumThreads(1)
