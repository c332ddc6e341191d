"""Bundles that users made with an earlier release still fly."""

import json
import shutil

from emberhawk import load_settings
from emberhawk.perception.models import load_models
from emberhawk.runtime.bundle import DEFAULT_BUNDLE, MANIFEST
from scenes import meadow


def test_a_bundle_of_format_1_flies_by_its_own_thresholds_with_no_sweep(tmp_path):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "b", ignore=shutil.ignore_patterns("ver*"))
    manifest = json.loads((folder / MANIFEST).read_text())
    del manifest["verifier"], manifest["sensitivity"], manifest["detector"]["batch"]
    manifest["format"] = 1
    manifest["gate"]["last_weight"] = 1.0
    manifest["detector"]["confirm_score"] = {"fire": 0.61, "smoke": 0.62}
    (folder / MANIFEST).write_text(json.dumps(manifest))

    models = load_models(load_settings(models={"bundle": str(folder)}), ["rgb"])
    assert models.gates and models.needed_to_confirm("rgb") == {"fire": 0.61, "smoke": 0.62}
    assert models.finders["rgb"].tiling(meadow(1080, 1920)).shrinks == []
    assert models.curve("rgb") == []
