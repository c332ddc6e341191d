import pytest

from emberhawk import board
from emberhawk.bench.stages import STAGES
from running import assert_refused, emberhawk, messages


@pytest.mark.slow
def test_bench_measures_every_stage_on_the_cpu_and_names_what_it_could_not(tmp_path):
    (tmp_path / "rig.toml").write_text('rgb.source = "/dev/none"\nstorage.dir = "flights"\n')
    result = emberhawk("bench", "--config", tmp_path / "rig.toml", "--seconds", 2, "--json")
    *gpus, cpu = messages(result)
    assert all("unavailable" in each or "stages_ms" in each for each in gpus) and len(gpus) == 3
    assert cpu["backend"] == "onnxruntime-cpu" and tuple(cpu["stages_ms"]) == STAGES
    assert all(spent > 0 for spent in cpu["stages_ms"].values())
    assert cpu["looks"] > 0 and 0 < cpu["latency_median_ms"] <= cpu["latency_p99_ms"]
    assert cpu["peak_memory_mb"] > 50 and not (tmp_path / "flights").exists()


def test_bench_with_nothing_to_measure_says_why(tmp_path):
    (tmp_path / "rig.toml").write_text('models.bundle = "nowhere"\n')
    result = emberhawk("bench", "--config", tmp_path / "rig.toml", "--seconds", 2, "--json")
    assert_refused(result, "nowhere")


def test_power_is_volts_times_amperes_on_each_rail_that_has_both(tmp_path, monkeypatch):
    files = {"in1_label": "VDD_IN", "in1_input": 5080, "curr1_input": 1400}
    files |= {"in2_label": "vcore", "in2_input": 900}
    (tmp_path / "hwmon3").mkdir()
    for name, content in files.items():
        (tmp_path / "hwmon3" / name).write_text(f"{content}\n")
    monkeypatch.setattr(board, "HWMON", tmp_path)
    assert board.power_watts() == {"VDD_IN": pytest.approx(7.112)}
