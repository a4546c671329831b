import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks import gpu as benchmark
from benchmarks.plain import embed_dataset
from benchmarks.samples import random_bert
from msabert import Predictor
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.encoders.transformer import device
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from tests.datasets import random_patents, store_patents

ON_A_CPU = """
import sys, pandas, msabert
print(msabert.Predictor.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2])).to_json())
"""


@pytest.fixture
def listed_gpu(tmp_path, monkeypatch):
    """The driver lists a card, and torch is built for CUDA."""
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla V100'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(device, "survey_gpus", device.survey_gpus.__wrapped__)
    return device.pick_device.__wrapped__


def test_a_gpu_behind_an_old_driver_is_warned_of_unless_it_is_hidden(listed_gpu, monkeypatch, caplog):
    def old_driver():
        warnings.warn("The NVIDIA driver on your system is too old. Please update.", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", old_driver)
    assert listed_gpu().type == "cpu"
    assert "GPU is not used" in caplog.text
    assert "too old" in caplog.text
    caplog.clear()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (listed_gpu().type, caplog.text) == ("cpu", "")


def test_a_card_without_kernels_is_passed_over(listed_gpu, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(7, 0), (8, 9)].__getitem__)
    monkeypatch.setattr(torch.cuda, "get_device_name", ["Tesla V100", "L4"].__getitem__)
    assert listed_gpu() == torch.device("cuda", 1)
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert "Tesla V100 is not used" in caplog.text


@pytest.mark.parametrize(
    ("capability", "built", "expected"),
    [
        ((10, 0), ["sm_90"], False),
        ((10, 0), ["sm_90", "compute_90"], True),
        ((12, 1), ["sm_120"], True),
        ((9, 0), ["gfx90a"], True),
    ],
)
def test_kernels_serve_their_generation_and_ptx_all_later_ones(capability, built, expected):
    assert device.has_kernels(capability, built) == expected


def test_the_gpu_benchmark_names_the_packages_that_it_lacks():
    bare = [sys.executable, "-E", "-S", "-m", "benchmarks.gpu"]
    result = subprocess.run(bare, cwd=benchmark.ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert "'pydantic>=" in result.stderr
    assert "prefect" not in result.stderr
    assert benchmark.lacking() == []


@pytest.mark.gpu
def test_a_run_from_a_gpu_scores_alike_on_a_cpu(tmp_path, caplog):
    caplog.set_level("INFO", "msabert")
    patents = random_patents(120)
    dataset = store_patents(tmp_path / "data", patents)
    build_labels(dataset, LabelSettings())
    settings = TrainSettings(encoder=random_bert(tmp_path / "encoder", layers=2), window=8, epochs=4)
    embed_dataset(dataset, choose_spec(settings))
    assert f"on the GPU ({torch.cuda.get_device_name()}), in float16" in caplog.text
    [run] = train(dataset, settings, choose_spec(settings))
    frame = pd.DataFrame([patent.sections for patent in patents[:30]], columns=list(SECTIONS))
    frame.to_csv(tmp_path / "patents.csv", index=False)
    here = Predictor.load(run.folder.url).predict(frame).select_dtypes("floating")
    command = [sys.executable, "-c", ON_A_CPU, run.folder.url, tmp_path / "patents.csv"]
    there = json.loads(subprocess.check_output(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}))
    assert here.std().max() > 0
    np.testing.assert_allclose(here, pd.DataFrame(there)[here.columns], atol=0.01)
