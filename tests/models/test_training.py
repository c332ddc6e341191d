"""Training and export, from end to end, on a small data folder that the test makes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import timm
import torch
from safetensors.torch import load_file

from emberhawk import InputError, StillDetector, load_settings
from emberhawk.runtime.bundle import DEFAULT_BUNDLE, open_bundle
from emberhawk_export.graphs import Graph
from emberhawk_export.parity import ParityError, check_parity
from emberhawk_export.terms import SHIPPED_DATA, training_data
from emberhawk_models import fitting
from emberhawk_models.datasets.stills import read_boxes
from emberhawk_models.detector.train import Trainer, train_detector
from emberhawk_models.gate.train import starting_gate
from emberhawk_models.recipes import GATE, DetectorRecipe, Phase
from emberhawk_models.run import Run
from emberhawk_models.studies.tsm import Tsm
from emberhawk_models.thermal.train import load_thermal
from running import assert_refused
from scenes import meadow, save


def command(name, *arguments):
    program = Path(sys.executable).with_name(f"emberhawk-{name}")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)


def test_all_three_models_train_export_and_run(tree, train, tmp_path):
    runs, bundle = tmp_path, tmp_path / "bundle"
    recipes = {
        "detector": [
            "--epochs",
            1,
            "--size",
            64,
            "--pasted",
            2,
            "--windows",
            2,
            "--insets",
            2,
            "--init",
            "shipped",
        ],
        "gate": ["--steps", 1, "--stream-steps", 2, "--flights", 2],
        "thermal": ["--steps", 2],
    }
    for model, recipe in recipes.items():
        train(model, *recipe)
    exported = command(
        "export", runs, "--out", bundle, "--height", 64, "--width", 96, "--terms", "CC0"
    )
    assert exported.returncode == 0, exported.stderr
    terms = open_bundle(bundle).manifest.training_data.terms
    assert terms.startswith("CC0") and "research and evaluation" in terms  # from --init shipped
    detect = StillDetector(load_settings(models={"bundle": str(bundle)}))
    assert detect(tree / "boxes/images/val/1.png").width == 128
    figures = json.loads(train("evaluate", "--bundle", bundle))
    assert figures["detector"]["pictures"] == figures["stream"]["pictures"]["count"] == 6
    assert "| always 7 |" in (tmp_path / "tables.md").read_text()
    assert {path.name for path in tmp_path.glob("*.png")} >= {
        "detector-precision-recall.png",
        *(f"{model}-confusion.png" for model in recipes),
    }
    assert_refused(
        command("train", "thermal", "--data", tree, "--out", runs, "--steps", 3), "another --out"
    )


def test_a_first_evaluation_prints_nothing_but_json(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    result = command("train", "evaluate", "--data", tree, "--only", "detector")
    assert json.loads(result.stdout)["detector"]["pictures"] == 6


def test_an_absent_device_is_refused_by_name(tree, tmp_path):
    with pytest.raises(InputError, match="--device gpu"):
        Run(tree, tmp_path, device="gpu").begin(DetectorRecipe())


def test_the_detector_resumes_where_it_was_stopped(tree, tmp_path, monkeypatch, capsys):
    def stop(self):
        save_model(self)
        raise KeyboardInterrupt

    run, save_model = Run(tree, tmp_path / "detector"), Trainer.save_model
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "save_model", stop)
        train_detector(run, DetectorRecipe(epochs=2, size=64, pasted=0))
    for _ in range(2):
        train_detector(run, DetectorRecipe(epochs=2, size=64, pasted=0))
    rows = (run.folder / "results.csv").read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["1", "2"]
    assert capsys.readouterr().err.count("finished already") == 1


def test_a_resumed_phase_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, capsys):
    def train(folder, stop_at=1.0):
        torch.manual_seed(0)
        model = torch.nn.Linear(20, 20)

        def losses(done, rng):
            if done > stop_at:
                raise KeyboardInterrupt
            return {"fit": (model(torch.rand(4, 20)) - rng.random()).square().mean()}

        folder.mkdir(exist_ok=True)
        fitting.fit(Run(tmp_path, folder), "phase", model, losses, Phase(10, 0.01))
        return model.weight

    monkeypatch.setattr(fitting, "SAVE_EVERY_S", -1)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", stop_at=0.5)
    assert torch.equal(train(tmp_path / "broken"), train(tmp_path / "whole"))
    train(tmp_path / "whole")
    assert "finished already" not in capsys.readouterr().err  # later phases may be left
    (tmp_path / "whole.safetensors").touch()
    train(tmp_path / "whole"), train(tmp_path / "whole")
    assert capsys.readouterr().err.count("finished already") == 1


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.2", "2 0.5 0.5 0.2 0.2", "0 120 80 30 30", "0 0,5 0,5 0,2 0,2"]
)
def test_a_bad_label_names_its_file_and_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"1 0.5 0.5 0.2 0.2\n{line}\n")
    with pytest.raises(InputError, match=r"a\.txt, line 2"):
        read_boxes(tmp_path / "a.txt")


def test_export_fails_when_onnx_and_pytorch_disagree():
    bundle = open_bundle()
    spec, torch_rng = bundle.manifest.thermal, torch.Generator().manual_seed(0)
    finder = load_thermal(DEFAULT_BUNDLE / spec.weights).finder.eval()
    patches = {"patches": torch.rand(spec.batch, spec.channels, 32, 32, generator=torch_rng)}
    graph = Graph(spec.graph, spec.weights, finder, patches, ("scores",))
    assert check_parity(graph, bundle) < 1e-4
    for weight in finder.parameters():
        weight.data.neg_()
    with pytest.raises(ParityError, match=r"thermal\.onnx: ONNX and PyTorch differ"):
        check_parity(graph, bundle)


def test_the_shipped_bundle_is_small_static_opset_17_and_fp16():
    assert sum(path.stat().st_size for path in DEFAULT_BUNDLE.iterdir()) < 60e6
    for path in DEFAULT_BUNDLE.glob("*.safetensors"):
        assert {t.dtype for t in load_file(path).values() if t.is_floating_point()} == {torch.half}
    for path in DEFAULT_BUNDLE.glob("*.onnx"):
        model = onnx.load(path, load_external_data=False)
        ports = {
            port.name: port.type.tensor_type.shape.dim
            for port in (*model.graph.input, *model.graph.output)
        }
        assert [opset.version for opset in model.opset_import] == [17]
        assert all(side.dim_value > 0 for shape in ports.values() for side in shape)
        assert path.stem != "gate-step" or ports["state"] == ports["next_state"]


def test_the_papers_rate_falls_tenfold_at_epochs_50_70_and_90():
    rates = [fitting.rate(GATE["paper"].backbone, epoch / 100) for epoch in (0, 49, 50, 70, 99)]
    assert rates == pytest.approx([0.01, 0.01, 0.001, 1e-4, 1e-5])


@pytest.mark.parametrize(
    "options", ["detector --scale n --size 64 --epochs 1", "thermal --steps 1"]
)
def test_the_papers_presets_train(train, tmp_path, options):
    model, *rest = options.split()
    train(model, "--preset", "paper", *rest)
    assert '"sgd"' in (tmp_path / model / "recipe.json").read_text()
    assert all(t.isfinite().all() for t in load_file(tmp_path / f"{model}.safetensors").values())


def test_imagenet_weights_compute_the_same_in_our_networks(tmp_path, monkeypatch):
    create, made = timm.create_model, []

    def without_download(name, pretrained):
        made.append(create(name, zero_init_last=False) if "resnet" in name else create(name))
        return made[-1]

    monkeypatch.setattr(timm, "create_model", without_download)
    image = torch.randn(2, 3, 64, 64)
    ours = starting_gate(Run(tmp_path, tmp_path, init="imagenet")).backbone.features(image)
    assert torch.allclose(ours, made[0].forward_features(image), atol=1e-3) and ours.std() > 0.1
    judge = Tsm(2, "imagenet").backbone
    assert torch.equal(judge.layer4[0].downsample[0].weight, made[1].layer4[0].downsample[0].weight)


def test_a_start_that_does_not_suit_the_model_is_refused(train):
    with pytest.raises(InputError, match=r"--init coco: .* choose from shipped, imagenet"):
        train("gate", "--init", "coco")


def test_the_shipped_terms_follow_weights_through_every_round(tmp_path):
    def rounds(start):
        for name in ("first", "second"):
            run = Run(tmp_path, tmp_path / name / "gate", init=start)
            run.begin(GATE["default"])
            (start := run.weights).touch()
        return training_data([start], "Ours.", None)

    copy = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "copy")
    for folder in (DEFAULT_BUNDLE, copy, tmp_path / "on another machine"):
        data = rounds(folder / "gate.safetensors")
        assert data.terms.startswith("Ours.") and data.terms.endswith(SHIPPED_DATA.terms)
        assert data.sources == SHIPPED_DATA.sources
    for start in ("imagenet", None):
        assert rounds(start).model_dump() == {"terms": "Ours.", "sources": []}
    assert training_data([copy / "gate.safetensors"], None, None) == SHIPPED_DATA


def test_the_detector_refuses_pictures_that_have_no_boxes_at_all(tmp_path):
    save(tmp_path / "boxes/images/train/a.png", meadow())
    with pytest.raises(InputError, match="no pictures with boxes"):
        train_detector(Run(tmp_path, tmp_path / "detector"), DetectorRecipe())


def test_a_resumed_run_never_rewrites_the_recipe_that_other_processes_read(tmp_path):
    run = Run(tmp_path, tmp_path / "gate")
    run.begin(GATE["default"])
    (run.folder / "backbone.pt").touch()
    os.utime(record := run.folder / "recipe.json", (0, 0))
    run.begin(GATE["default"])
    assert record.stat().st_mtime == 0
