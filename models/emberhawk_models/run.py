"""One model's training run."""

import json
from dataclasses import dataclass
from pathlib import Path

from emberhawk.errors import InputError


@dataclass(frozen=True)
class Run:
    data: Path
    folder: Path
    seed: int = 0
    device: str = "cpu"
    init: Path | None = None

    @property
    def weights(self) -> Path:
        """The result, which `emberhawk-export` takes."""
        return self.folder.with_suffix(".safetensors")

    def begin(self, **recipe: object) -> None:
        """Refuse to resume another recipe's run, which would pass for this one's result."""
        self._check_device()
        record = self.folder / "recipe.json"
        init = self.init and str(self.init.resolve())
        recipe |= {"seed": self.seed, "init": init, "data": str(self.data.resolve())}
        started = record.exists() and any(path != record for path in self.folder.iterdir())
        if started and (earlier := json.loads(record.read_text())) != recipe:
            raise InputError(f"{self.folder}: holds a run with {earlier}; choose another --out")
        self.folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(recipe))

    def _check_device(self) -> None:
        import torch  # not at the top: the command line imports this module for --help

        try:
            torch.empty(0, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"--device {self.device}: {str(error).splitlines()[0]}") from None
