"""Videos for the benchmarks, made from the clips of the data folder."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk_models.datasets.video import Clip, clips

FPS = 30
SIZES = {"720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
LEAD_S = (1.5, 2.5)


@dataclass(frozen=True)
class Video:
    path: Path
    frames: int
    onset_s: float | None


def make_videos(
    data: Path, split: str, folder: Path, size: str, seconds: float, each: int | None = None
) -> list[Video]:
    """Up to `each` without fire, and as many in which a fire comes into view after a lead-in.

    The lead-in's length is random, so that no schedule starts in step with the fire.
    """
    rng, found = np.random.default_rng(0), clips(data, split)
    clear = [clip for clip in found if clip.fire_from is None][:each]
    burning = [clip for clip in found if clip.fire_from is not None][:each]
    videos = [_write(folder, size, clip, [], _at_30_fps(clip, seconds)) for clip in clear]
    for clip, before in zip(burning, cycle(clear)):
        lead = list(_at_30_fps(before, rng.uniform(*LEAD_S)))
        videos.append(_write(folder, size, clip, lead, _at_30_fps(clip, seconds - len(lead) / FPS)))
    return videos


def as_h264(video: Video) -> Video:
    path = video.path.with_suffix(".h264.mp4")
    command = ["ffmpeg", "-v", "error", "-i", str(video.path), "-c:v", "libx264"]
    subprocess.run([*command, "-preset", "veryfast", "-b:v", "4M", str(path)], check=True)
    return Video(path, video.frames, video.onset_s)


def _at_30_fps(clip: Clip, seconds: float) -> Iterator[Array]:
    """From the fire's first frame, if it has one."""
    shown = 0
    for index, (_, pixels) in enumerate(islice(clip.read(), clip.fire_from, None)):
        while shown / FPS < min((index + 1) / clip.fps, seconds):
            shown += 1
            yield pixels
        if shown / FPS >= seconds:
            return


def _write(folder: Path, size: str, clip: Clip, lead: list[Array], rest: Iterator[Array]) -> Video:
    path, pictures = folder / f"{clip.path.stem}-{size}.mp4", [*lead, *rest]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZES[size])
    for picture in pictures:
        writer.write(cv2.resize(picture, SIZES[size]))
    writer.release()
    return Video(path, len(pictures), None if clip.fire_from is None else len(lead) / FPS)
