"""`--model tf-idf` and `--model controls` as ordinary runs."""

import numpy as np
import pandas as pd
import pytest

import msabert as package
from msabert.notices import MsabertError
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import train, transfer
from msabert.pipeline.views.report.build import build_report
from msabert.settings.training import TrainSettings
from tests.runs import planted_dataset


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return planted_dataset(tmp_path_factory.mktemp("never-embedded"))


def baseline(data, model, **flags):
    flags = {"task": ["planted"], "control": ["field"], "folds": 2} | flags
    return train(data, TrainSettings(model=model, **flags), None)[0]


@pytest.mark.parametrize(("model", "other"), [("tf-idf", "controls"), ("controls", "tf-idf")])
def test_it_is_the_baseline_of_that_name_and_scores_without_an_encoder(
    data, command, tmp_path, model, other
):
    run, peer = baseline(data, model), baseline(data, other)
    ours = run.table("predictions").set_index("id")["probability_1"]
    np.testing.assert_allclose(
        ours, peer.table("predictions")[f"baseline_probability_{model}"], atol=1e-6
    )
    assert model not in run.metrics.baselines and model not in run.metrics.pooled.baselines
    frame = package.open_dataset(str(data)).patents().set_index("id", drop=False).loc[ours.index]
    frame["cpc"] = frame["cpc"].str[0]
    frame = frame[["id", "title", "abstract", "claims", "description", "cpc"]]
    scores = package.Predictor.load(run.folder.url).predict(frame)
    np.testing.assert_allclose(scores["probability_1"], ours, atol=1e-5)
    assert evaluate(data, run).test == pytest.approx(run.metrics.test)
    frame[:1].to_csv(tmp_path / "one.csv", index=False)
    page = tmp_path / "one.html"
    assert command("score", tmp_path / "one.csv", "--run", run.folder, "--explain", page).code == 0
    assert ("<mark" in page.read_text()) == (model == "tf-idf")
    assert run.name in build_report(data).markdown + pd.read_csv(data.report.at("runs.csv")).to_csv()
    assert not (data.root / "embeddings").exists()


def test_what_needs_a_network_or_a_control_says_so(data):
    run = baseline(data, "tf-idf")
    for call in (
        lambda: transfer(data, run, "cpc-section"),
        lambda: package.open_dataset(str(data)).document_vectors(run.name),
    ):
        with pytest.raises(MsabertError, match="no document vectors"):
            call()
    with pytest.raises(MsabertError, match=r"needs at least one.*--control"):
        baseline(data, "controls", control=["none"])
