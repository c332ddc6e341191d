"""Which of a data set's classes are fire and smoke."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk_models.datasets.importing.items import plain
from emberhawk_models.datasets.stills import FIRE, SMOKE

USUAL_NAMES = {"fire": FIRE, "flame": FIRE, "flames": FIRE, "smoke": SMOKE}


@dataclass(frozen=True)
class ClassNames:
    """What the user said. A class is never taken as fire-free without their word."""

    fire: Sequence[str] = ()
    smoke: Sequence[str] = ()
    others_clear: bool = False

    def given(self, names: Iterable[str], source: Path) -> dict[str, int]:
        """By plain name."""
        names = sorted(set(names))
        for name in (*self.fire, *self.smoke):
            if plain(name) not in map(plain, names):
                raise InputError(f"{source}: no class {name}; it has {_some(names)}")
        return {plain(n): FIRE for n in self.fire} | {plain(n): SMOKE for n in self.smoke}

    def kinds(self, names: Sequence[str], source: Path) -> list[int | None]:
        known = USUAL_NAMES | self.given(names, source)
        others = [name for name in names if plain(name) not in known]
        if others and not self.others_clear:
            raise InputError(
                f"{source}: unknown classes: {_some(others)}; name them with --fire or --smoke, "
                "or give --others-clear"
            )
        return [known.get(plain(name)) for name in names]


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + ", ..." * (len(names) > 8)
