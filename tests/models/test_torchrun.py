import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from running import free_port

# Trains as the command does, and keeps the weights that this process ends with.
SPY = """
import atexit, os, sys, torch
from emberhawk_models import cli, parallel

def agree(model, real=parallel.agree):
    real(model)
    path = f"{sys.argv[-1]}/process-{os.environ['RANK']}.pt"
    atexit.register(lambda: torch.save(model.state_dict(), path))

parallel.agree = agree
cli.main()
"""


@pytest.mark.parametrize(
    "options",
    [
        "detector --epochs 1 --size 64 --batch 2 --pasted 0",
        "gate --steps 1 --stream-steps 1 --flights 1",
        "thermal --steps 2",
    ],
)
def test_two_processes_end_with_the_same_weights(tree, tmp_path, options):
    (tmp_path / "spy.py").write_text(SPY)
    meeting = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *meeting]
    command = [*torchrun, tmp_path / "spy.py", *options.split(), "--data", tree, "--out", tmp_path]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=400)
    assert result.returncode == 0, result.stderr
    first, second = (torch.load(tmp_path / f"process-{rank}.pt") for rank in (0, 1))
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert load_file(tmp_path / f"{options.split()[0]}.safetensors")
