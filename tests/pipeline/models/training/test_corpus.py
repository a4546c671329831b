import numpy as np
import pandas as pd
import pytest

from msabert.pipeline.models.data import corpus, problem
from msabert.pipeline.models.fit import fitting as baselines
from msabert.pipeline.models.members import kernel, words
from msabert.pipeline.models.solvers import logistic
from msabert.storage.base import fingerprints, folder


@pytest.mark.parametrize("task", ["planted", "cpc-section", "value / year"])
def test_small_blocks_give_the_run_of_one_block(trained, monkeypatch, task):
    monkeypatch.setattr(baselines, "read_baselines", lambda *_: None)
    whole = trained(task, preset="best", name="whole")
    for module, name in ((corpus, "BLOCK"), (corpus, "KEPT_COUNTS"), (logistic, "BLOCK")):
        monkeypatch.setattr(module, name, 17)
    for module, name in (
        (folder, "BATCH_ROWS"),
        (fingerprints, "PIECE_TEXTS"),
        (problem, "PIECE_ROWS"),
        (words, "BLOCK"),
    ):
        monkeypatch.setattr(module, name, 17)
    pieces = trained(task, preset="best", name="pieces")
    assert pieces.config.fingerprint == whole.config.fingerprint
    pd.testing.assert_frame_equal(pieces.table("predictions"), whole.table("predictions"), atol=1e-4)
    learned = (run.table("learned").sort_values("id", ignore_index=True) for run in (pieces, whole))
    pd.testing.assert_frame_equal(*learned)
    vectors = [
        pd.DataFrame(np.concatenate(list(run.vectors())), run.table("patents")["id"]).sort_index()
        for run in (pieces, whole)
    ]
    pd.testing.assert_frame_equal(*vectors, atol=1e-4)


def test_a_run_that_tunes_on_samples_is_still_measured_on_every_patent(trained, monkeypatch):
    monkeypatch.setattr(problem, "MOST_VALIDATED", 20)
    monkeypatch.setattr(kernel, "LARGEST_SYSTEM", 100)
    monkeypatch.setattr(kernel, "NYSTROM_LANDMARKS", 60)
    run = trained("planted", preset="best")
    assert len(run.weights()["landmarks.points"]) == 60
    assert run.metrics.validation["patents"] == run.metrics.test["patents"] == 30
    assert run.metrics.test["auc"] > 0.8
