import cv2
import numpy as np
import pytest
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from emberhawk.perception.detector import Detector
from emberhawk.runtime.bundle import DEFAULT_BUNDLE, open_bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk_models.detector.model import Eca, build_detector
from emberhawk_models.weights import load_weights
from scenes import meadow


def test_plain_weights_all_load_and_new_attention_changes_nothing():
    torch.manual_seed(0)
    plain, ours = DetectionModel("yolov8n.yaml", nc=2, verbose=False), build_detector()
    missing, unexpected = ours.load_state_dict(plain.state_dict(), strict=False)
    assert missing == [f"model.{n}.attention.conv.weight" for n in (12, 15, 18, 21)]
    assert not unexpected
    images = torch.rand(2, 3, 64, 96)
    assert torch.equal(ours(images)["scores"], plain(images)["scores"])
    for block in ours.modules():
        if isinstance(block, Eca):
            torch.nn.init.ones_(block.conv.weight)
    assert not torch.allclose(ours(images)["scores"], plain(images)["scores"])


@pytest.fixture(scope="module")
def ultralytics():
    model = YOLO("yolov8n.yaml")
    model.model = load_weights(build_detector(), DEFAULT_BUNDLE / "detector.safetensors").eval()
    return model


@pytest.mark.parametrize("size", [(1920, 1080), (1001, 203), (333, 777), (384, 256), (23, 17)])
def test_our_boxes_are_ultralytics_boxes_on_wide_tall_and_tiny_pictures(ultralytics, size):
    scene = meadow() // 3
    for x, y, radius in [(90, 130, 30), (230, 100, 45)]:
        cv2.ellipse(scene, (x, y), (radius // 2, radius), 10, 0, 360, (10, 110, 255), cv2.FILLED)
        cv2.ellipse(
            scene, (x, y + 8), (radius // 4, radius // 2), 0, 0, 360, (120, 240, 255), cv2.FILLED
        )
    picture = cv2.resize(cv2.GaussianBlur(scene, (9, 9), 0), size)
    detector = Detector(open_bundle(), OnnxRuntime(), min_score=0.005)
    spec = detector.spec
    options = {
        "imgsz": (spec.height, spec.width),
        "rect": False,
        "iou": spec.overlap,
        "device": "cpu",
    }
    theirs = ultralytics.predict(picture, conf=0.005, verbose=False, **options)[
        0
    ].boxes.data.numpy()
    theirs = theirs[(theirs[:, 2:4] > theirs[:, :2]).all(1)]
    ours = np.array([[*s.box, s.score, spec.labels.index(s.label)] for s in detector(picture)])
    assert len(ours) >= 2
    assert ours[:, :4] == pytest.approx(theirs[:, :4], abs=0.05)
    assert ours[:, 4:] == pytest.approx(theirs[:, 4:], abs=2e-4)
