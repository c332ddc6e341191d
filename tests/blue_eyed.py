"""Scripted RGB networks that see whatever is blue, and a bundle with thresholds to suit them."""

import cv2
import numpy as np

from emberhawk.runtime.bundle import BatchGraph, VerifierSpec, open_bundle
from emberhawk.runtime.choice import CPU

INPUT = (320, 224)


def scripted_bundle(verified=True):
    """With thresholds of its own, whatever the shipped weights need."""
    bundle = open_bundle()
    own = {
        "width": INPUT[0],
        "height": INPUT[1],
        "min_score": 0.2,
        "batch": BatchGraph(graph="8", size=8),
    }
    bundle.manifest.detector = bundle.manifest.detector.model_copy(update=own)
    scores = {"detector_weight": 0.5, "min_score": 0.5, "confirm_score": {"fire": 0.9}}
    verifier = VerifierSpec(graph="verifier", cpu_graph="verifier", weights="", size=98, **scores)
    bundle.manifest.verifier = verifier if verified else None
    return bundle


class BlueEyed:
    """Its detector boxes blue things 8 px wide or more, and its verifier refuses reddish ones."""

    name = CPU

    def __init__(self):
        self.calls = []

    def load(self, bundle, graph, weights):
        def network(inputs):
            self.calls.append(graph)
            if "crop" in inputs:
                red, _, blue = inputs["crop"][0]
                return {"log_odds": np.array(-9 if (red * blue > 0.9).any() else 9)}
            return {"boxes": np.stack([self.boxes(image) for image in inputs["image"]])}

        return network

    @staticmethod
    def boxes(image):
        stats = cv2.connectedComponentsWithStats((image[2] > 0.9).view(np.uint8))[2][1:]
        rows = np.zeros((20, 6), np.float32)
        for row, (x, y, width, height, _) in zip(rows, stats, strict=False):
            row[:] = x + width / 2, y + height / 2, width, height, 0.6 * (width >= 8), 0
        return rows.T
