import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from emberhawk_models.cli import app
from scenes import celsius, meadow, save, write_video


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """A small data folder."""
    root = tmp_path_factory.mktemp("my data")
    for split in ("train", "val"):
        (root / "boxes" / "labels" / split).mkdir(parents=True)
        for n in range(6):
            picture = meadow(96, 128, n)
            if n % 2:
                cv2.circle(picture, (64, 48), 15, (0, 120, 255), cv2.FILLED)
                (root / "boxes" / "labels" / split / f"{n}.txt").write_text("0 0.5 0.5 0.25 0.33\n")
            save(root / "boxes" / "images" / split / f"{n}.png", picture)
        frame = root / "thermal" / "firesentry" / split / "a.jpg"
        save(frame, celsius().clip(0, 255).astype(np.uint8))
        save(frame.with_suffix(".mask.png"), (celsius() > 50).astype(np.uint8) * 255)
        save(root / "thermal" / "hit-uav" / split / "a.jpg", 2 * meadow()[..., 1].clip(0, 127))
    save(root / "aerial" / "clear" / "train" / "a.png", meadow())
    (root / "video").mkdir()
    frames = [np.roll(meadow(48, 64), n, 1) for n in range(64)]
    for name in ("a.mkv", "b.mkv"):
        write_video(root / "video" / name, frames, times_ms=range(0, 640, 10))
    (root / "video" / "index.csv").write_text(
        "file,split,fire_from_frame,frames,fps\na.mkv,train,,64,100\nb.mkv,val,,64,100\n"
    )
    return root


@pytest.fixture
def train(tree, tmp_path):
    """An `emberhawk-train` command on that folder, in this process. Gives what it prints."""

    def invoke(*arguments):
        arguments = [*map(str, arguments), "--out", str(tmp_path)]
        result = CliRunner().invoke(
            app, arguments, env={"EMBERHAWK_DATA": str(tree)}, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke
