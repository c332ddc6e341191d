"""Three checkpoints to a checked bundle."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from emberhawk.errors import InputError
from emberhawk.perception.patches import CHANNELS, PATCH
from emberhawk.runtime.bundle import MANIFEST, Manifest, open_bundle
from emberhawk_export.graphs import Graph, write_graph
from emberhawk_export.parity import check_parity
from emberhawk_export.self_test import write_self_test
from emberhawk_models.detector.model import load_detector
from emberhawk_models.gate.model import FEATURES, STATE, Gate
from emberhawk_models.thermal.train import ThermalModel
from emberhawk_models.weights import Model, load_weights, save_weights


def export_bundle(checkpoints: dict[str, Path], manifest: Manifest, out: Path) -> dict[str, float]:
    """Gives each graph's largest difference from PyTorch. `out` is untouched unless all agree."""
    torch.manual_seed(0)
    with TemporaryDirectory() as name:
        draft = Path(name)
        graphs = _graphs(checkpoints, manifest, draft)
        for graph in graphs:
            write_graph(graph, draft)
        write_self_test(graphs, draft / manifest.self_test)
        sums = {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in sorted(draft.iterdir())}
        text = manifest.model_copy(update={"sha256": sums}).model_dump_json(indent=2)
        (draft / MANIFEST).write_text(text + "\n", "utf-8")
        differences = {graph.name: check_parity(graph, open_bundle(draft)) for graph in graphs}
        out.mkdir(parents=True, exist_ok=True)
        for file in (*sums, MANIFEST):
            shutil.copyfile(draft / file, out / file)
    return differences


def _graphs(checkpoints: dict[str, Path], manifest: Manifest, draft: Path) -> list[Graph]:
    d, g, t = manifest.detector, manifest.gate, manifest.thermal
    variant = load_detector(checkpoints["detector"])
    detector = _halved(variant, checkpoints["detector"], draft / d.weights)
    detector.model[-1].export = True  # the head then gives the boxes alone
    gate = _halved(Gate(), checkpoints["gate"], draft / g.weights)
    thermal = _halved(ThermalModel(), checkpoints["thermal"], draft / t.weights)
    step = {
        "features": torch.rand(1, FEATURES),
        "state": torch.rand(1, STATE),
        "station": torch.rand(1, FEATURES),
    }
    patches = {"patches": _blobs(t.batch, CHANNELS, PATCH, PATCH)}
    return [
        Graph(d.graph, d.weights, detector, {"image": _blobs(1, 3, d.height, d.width)}, ("boxes",)),
        *(
            Graph(
                a.graph,
                g.weights,
                gate.backbone,
                {"image": _blobs(1, 3, a.size, a.size)},
                ("features",),
                "backbone.",
            )
            for a in g.actions
        ),
        Graph(g.graph, g.weights, gate, step, ("score", "next_state", "policy")),
        Graph(t.graph, t.weights, thermal.finder, patches, ("scores",), "finder."),
    ]


def _halved(model: Model, checkpoint: Path, target: Path) -> Model:
    """Store the checkpoint as FP16, and give the model with exactly those weights."""
    save_weights(load_weights(model, checkpoint), target, torch.float16)
    for name, tensor in load_weights(model, target).state_dict().items():
        if not tensor.isfinite().all():
            raise InputError(f"{checkpoint}: {name} is not finite as FP16")
    return model.eval()


def _blobs(count: int, channels: int, height: int, width: int) -> Tensor:
    """Smooth colours stir a network more like a picture does than noise would."""
    blobs: Tensor = interpolate(torch.rand(count, channels, 8, 8), (height, width), mode="bilinear")
    return blobs
