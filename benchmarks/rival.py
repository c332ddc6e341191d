"""Ultralytics with our detector's weights, set up to be as cheap as it can be.

It gets a rectangular input, and one thread: more threads only add processor time.
"""

import contextlib
import io
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from emberhawk.runtime.bundle import DEFAULT_BUNDLE
from emberhawk_models.detector.model import load_detector

AT_640 = (384, 640)


class Rival:
    def __init__(self, shape: tuple[int, int], onnx: bool, folder: Path) -> None:
        from ultralytics.models import YOLO  # after emberhawk_models has switched its network off
        from ultralytics.utils import LOGGER

        LOGGER.setLevel("ERROR")
        self.name = f"Ultralytics, {'ONNX' if onnx else 'PyTorch'}, {shape[1]} px"
        self._options = {"imgsz": shape, "device": "cpu", "verbose": False}
        self._model: Any = YOLO("yolov8n.yaml")
        self._model.model = load_detector(DEFAULT_BUNDLE / "detector.safetensors")
        if onnx:
            network = self._model.model
            network.task, network.args = "detect", {"data": "", "imgsz": shape}
            network.pt_path = str(folder / f"rival-{shape[1]}.pt")
            with contextlib.redirect_stdout(io.StringIO()):
                path = self._model.export(format="onnx", imgsz=shape, simplify=False, opset=17)
            self._model = YOLO(path, "detect")
        with _one_onnx_thread():
            self.predict(np.zeros((*shape, 3), np.uint8))  # loads and warms up
        torch.set_num_threads(1)

    def predict(self, source: Any, **options: Any) -> Any:
        return self._model.predict(source, **self._options, **options)


def _one_onnx_thread() -> Any:
    import onnxruntime

    session, options = onnxruntime.InferenceSession, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return patch.object(
        onnxruntime, "InferenceSession", lambda path, *_, **named: session(path, options, **named)
    )
