"""What a release is built for."""

from dataclasses import dataclass
from pathlib import Path

DEPLOY = Path(__file__).resolve().parent
CHECKOUT = DEPLOY.parent
EXTRAS = ("gpu", "terrain")
FROM_JETPACK = ("opencv-python-headless", "tensorrt")


@dataclass(frozen=True)
class Target:
    """One JetPack, with the versions that a release for it must match."""

    name: str
    python: str
    glibc: str
    cuda: str

    @property
    def lock(self) -> Path:
        return DEPLOY / "locks" / f"{self.name}.lock"

    @property
    def constraints(self) -> list[str]:
        """JetPack's OpenCV is built against NumPy 1."""
        return ["numpy<2", f"cuda-python=={self.cuda}.*"]

    def uv_options(self, machine: str = "aarch64") -> list[str]:
        return [
            f"--python-version={self.python}",
            f"--python-platform={machine}-manylinux_{self.glibc}",
            "--only-binary=:all:",
        ]


TARGETS = {
    "jetpack6": Target("jetpack6", python="3.10", glibc="2_35", cuda="12.6"),
    "jetpack7": Target("jetpack7", python="3.12", glibc="2_39", cuda="13.0"),
}
