"""Keeps the models on the best back end that works."""

import subprocess
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass

from emberhawk.frames import Camera
from emberhawk.messages import Problem
from emberhawk.perception.models import best_models
from emberhawk.runtime.backend import BackendError, EngineMissing, NotInstalled
from emberhawk.runtime.choice import BACKENDS, CPU, open_backend
from emberhawk.settings import Settings
from emberhawk.settings.perception import BackendName

FIRST_RETRY_S = 5.0
LONGEST_RETRY_S = 300.0


@dataclass(frozen=True)
class EngineBuild:
    """A build of one back end's engines that is under way.

    It runs in a child process, since it takes minutes and much memory, and may crash.
    """

    backend: BackendName
    process: subprocess.Popen[bytes]

    def finished(self) -> bool:
        return self.process.poll() is not None


class BackendSupervisor:
    """Builds missing engines, tries a GPU that was not ready again, and steps down on a fault."""

    def __init__(self, settings: Settings, cameras: Collection[Camera]) -> None:
        self._settings = settings
        self._cameras = cameras
        self._failed_in_flight: dict[BackendName, BackendError] = {}
        self._attempted: set[BackendName] = set()
        self._build: EngineBuild | None = None
        self.models = best_models(settings, cameras)
        self._retry_s = FIRST_RETRY_S
        self._retry_t = time.monotonic() + FIRST_RETRY_S

    def poll(self, now: float) -> None:
        """Call it often. It may replace `models`."""
        if self._build and self._build.finished():
            self._attempted.add(self._build.backend)
            self._build = None
            self._reload()
        if now >= self._retry_t and not self._build:
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            self._retry_t = now + self._retry_s
            if any(map(self._has_come_up, self.models.passed_over)):
                self._reload()
        for name, error in self.models.passed_over.items():
            if isinstance(error, EngineMissing) and not (name in self._attempted or self._build):
                self._start_build(name)

    def step_down(self, error: BackendError) -> bool:
        """After a fault in flight. False if there is nowhere to go."""
        name = next(name for name in BACKENDS if name == self.models.backend)
        if name != CPU:
            self._failed_in_flight[name] = BackendError(str(error))
            self._reload()
        return name != CPU

    def problems(self) -> list[Problem]:
        found = [Problem.critical("models", "bundle_unusable", each) for each in self.models.faults]
        instead = f"on {self.models.backend}"
        for name, error in self.models.passed_over.items():
            if not isinstance(error, EngineMissing):
                detail = f"{instead}, not on {name}: {error}"
                found.append(Problem.warning("backend", "backend_fallback", detail))
            elif name in self._attempted:
                detail = f"{instead}: {name} did not build; see the log"
                found.append(Problem.warning("backend", "backend_fallback", detail))
            elif self._build and name == self._build.backend:
                detail = f"{instead} while {name} builds"
                found.append(Problem.warning("backend", "engine_building", detail))
        return found

    def close(self) -> None:
        if self._build:
            self._build.process.kill()
            self._build.process.wait()

    def _has_come_up(self, name: BackendName) -> bool:
        """Whether a back end that did not start, perhaps because its GPU was late, opens now."""
        error = self.models.passed_over[name]
        if name in self._failed_in_flight or isinstance(error, EngineMissing | NotInstalled):
            return False
        try:
            open_backend(name, self._settings.models)
        except BackendError:
            return False
        return True

    def _reload(self) -> None:
        self.models = best_models(self._settings, self._cameras, self._failed_in_flight)

    def _start_build(self, name: BackendName) -> None:
        own = self._settings.models
        options = {"backend": name, "bundle": own.bundle, "cache": own.engine_cache}
        command = [sys.executable, "-m", "emberhawk", "build-engines"]
        command += [f"--{key}={value}" for key, value in options.items() if value]
        try:
            self._build = EngineBuild(name, subprocess.Popen(command, stdin=subprocess.DEVNULL))
        except OSError:  # such as no memory for a process
            self._attempted.add(name)
