"""Processor time of `emberhawk scan` against Ultralytics' `predict` on every frame at 640 px.

Usage: python benchmarks/cpu_time.py VIDEO...

Both use the shipped detector's weights and one thread, which is the cheapest way to run either.
Ours is the whole command, start-up included. Theirs leaves out importing and loading.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import torch

from emberhawk.runtime.bundle import DEFAULT_BUNDLE
from emberhawk_models.detector.model import build_detector
from emberhawk_models.weights import load_weights


def scan_seconds(video: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    command = [sys.executable, "-m", "emberhawk", "scan", "--json", "--rgb", video]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def predict_seconds(video: str) -> float:
    from ultralytics.models import YOLO  # after emberhawk_models has switched its network use off

    model = YOLO("yolov8n.yaml")
    model.model = load_weights(build_detector(), DEFAULT_BUNDLE / "detector.safetensors").eval()
    results = iter(model.predict(video, imgsz=640, stream=True, device="cpu", verbose=False))
    next(results)
    torch.set_num_threads(1)
    before = time.process_time()
    for _ in results:
        pass
    return time.process_time() - before


def main() -> None:
    print("| Video | scan, s | predict, s | Ratio |\n|---|---|---|---|")
    for video in sys.argv[1:]:
        ours, theirs = scan_seconds(video), predict_seconds(video)
        print(
            f"| {Path(video).stem} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.3f} |", flush=True
        )


if __name__ == "__main__":
    main()
