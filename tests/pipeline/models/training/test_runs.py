import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.plain import embed_dataset
from msabert.notices import MsabertError
from msabert.pipeline.models.members.predictor import RunModel
from msabert.pipeline.models.metrics.figures import measured_predictions
from msabert.pipeline.models.parts import sections
from msabert.pipeline.models.solvers.network import Trainer
from msabert.pipeline.views.metrics import run_summary
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.labels.labels import Labels, read_labels, write_labels
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.runs import list_runs, open_run
from tests.folders import wait_for
from tests.runs import planted_dataset


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    for key in first:
        np.testing.assert_array_equal(first[key], second[key], key)


@pytest.mark.parametrize(
    "flags",
    [
        {"model": "msabert"},
        {"model": "msabert-mean"},
        {"model": "chunked-bert"},
        {"model": "chunked-bert", "reuse_sections": False},
        {"model": "bert"},
        {"model": "cls"},
        {"preset": "best"},
        {"preset": "thesis", "learning_rate": 0.01},
        {"task": "planted", "cpc_input": True},
        {"task": "value / year", "preset": "best"},
        {"task": "planted", "kernel": False},
    ],
    ids=str,
)
def test_a_run_learns_and_scores_by_itself_as_it_did_in_training(trained, dataset, tmp_path, flags):
    run = trained(**flags)
    assert run.metrics.test.get("accuracy", run.metrics.test.get("r2")) > 0.85
    stored = run.table("predictions").iloc[[41, 2, 17]].reset_index(drop=True)
    catalogue = read_catalogue(dataset)
    rows = EmbeddingReader(catalogue, run.config.embedding).read(stored["id"])
    patents = [next(catalogue.patents([patent])) for patent in stored["id"]]
    moved = shutil.move(run.folder.url, tmp_path / "moved")
    shutil.rmtree(dataset.root.url)

    model = RunModel.load(moved)
    fields = [p.cpc[0][0] for p in patents]
    controls = pd.DataFrame({"field": fields})
    scores = model.columns(model.predict(rows, [p.sections for p in patents], fields, controls))
    pd.testing.assert_frame_equal(scores, stored[scores.columns], rtol=1e-4, atol=1e-5)
    assert (scores["uncertainty"] > 0).all()


def test_the_planted_signal_is_found_in_the_claims(trained):
    run = trained("planted", section_dropout=0.0, control=["none"])
    stored = json.loads(run.folder.read_bytes("metrics.json"))
    assert stored["test"]["accuracy"] > 0.9
    assert stored["baselines"].keys() == {"majority", "filing-year", "year-by-field", "tf-idf"}
    assert stored["baselines"]["tf-idf"]["test"]["accuracy"] == 1
    assert max(run.metrics.section_weights, key=run.metrics.section_weights.get) == "claims"
    assert "does not beat tf-idf" in run_summary(run)


def test_shuffled_labels_score_at_chance(trained):
    run = trained("shuffled", preset="best")
    # Three standard errors of a coin's share over 30 patents.
    assert abs(run.metrics.test["accuracy"] - 0.5) < 3 * (0.25 / 30) ** 0.5
    assert run.table("predictions")["confidence"].mean() < 0.7


def test_the_field_is_no_baseline_or_input_for_a_cpc_task(trained):
    assert "year-by-field" not in trained(epochs=1).metrics.baselines
    with pytest.raises(MsabertError, match="give away the answer"):
        trained(cpc_input=True)


def test_a_log_task_skips_the_unlabelled_and_answers_in_its_own_units(trained, dataset):
    run = trained("value / year", name=None)
    assert run.folder.url.rpartition("/")[0] == dataset.runs.url
    assert len(run.table("patents")) == sum(map(len, run.vectors())) == 200 - 23
    test = run.table("predictions").query("split == 'test'")
    assert test["prediction"].max() > 50
    errors = np.log1p(test["label"]) - np.log1p(test["prediction"])
    assert run.metrics.test["mse"] == pytest.approx((errors**2).mean())
    assert ((test["lower"] <= test["prediction"]) & (test["prediction"] <= test["upper"])).all()
    assert run.metrics.test["interval_coverage"] > 0.7


def test_a_balanced_cohort_is_corrected_to_the_population_rate(trained):
    plain, cohort = trained("planted", epochs=1), trained("cohort", epochs=1, name="cohort")
    p = plain.table("predictions")["probability_1"]
    share = plain.metrics.class_shares["1"]
    positive, negative = p * 0.1 / share, (1 - p) * 0.9 / (1 - share)
    np.testing.assert_allclose(
        cohort.table("predictions")["probability_1"], positive / (positive + negative)
    )
    pd.testing.assert_frame_equal(measured_predictions(cohort), measured_predictions(plain))


def test_several_tasks_share_a_body_and_get_a_run_each(trained, dataset):
    first = trained(["cpc-subclass", "value / year"])
    second = next(run for run in list_runs(dataset) if run.name != "run")
    assert first.metrics.test["accuracy"] > 0.85
    assert second.metrics.test["r2"] > 0.8
    assert_same_weights(
        *({k: v for k, v in r.weights().items() if "body" in k} for r in (first, second))
    )


def test_a_killed_run_resumes_and_ends_as_an_undisturbed_one(trained, dataset, monkeypatch):
    whole = trained(name="whole", patience=0).weights()
    epoch, begun = Trainer.epoch, []

    def dying(self, number):
        begun.append(number)
        if len(begun) == 3:
            raise KeyboardInterrupt
        return epoch(self, number)

    monkeypatch.setattr(Trainer, "epoch", dying)
    with pytest.raises(KeyboardInterrupt):
        trained(patience=0)
    assert [run.name for run in list_runs(dataset)] == ["whole"]
    assert_same_weights(trained(patience=0).weights(), whole)
    trained(patience=0)
    assert begun == [1, 2, 3, 3, 4]
    assert (dataset.root / "checkpoints").names() == []


def test_another_seed_gives_another_model(trained):
    first, second = (trained(seed=seed, epochs=1, name=None) for seed in (0, 1))
    assert first.name == "cpc-section-msabert-gru-size8-batch-size16-epochs1-seed0"
    assert not np.array_equal(first.weights()["network.weight"], second.weights()["network.weight"])


def test_streaming_gives_the_same_model_as_memory(trained, monkeypatch):
    held = trained(epochs=1, name="held").weights()
    monkeypatch.setattr(sections, "EmbeddingReader", lambda *a: EmbeddingReader(*a[:2], memory=0))
    assert_same_weights(trained(epochs=1).weights(), held)


def test_a_run_on_a_grown_folder_replaces_the_old_one_and_keeps_it(trained, dataset):
    old = trained(epochs=1)
    weights = old.weights()
    embed_dataset(planted_dataset(dataset.root.url, 20, first=200), old.config.embedding)
    assert trained(epochs=1).metrics.train_patents > old.metrics.train_patents
    earlier = dataset.root / "earlier-runs"
    assert_same_weights(open_run(earlier / earlier.names()[0]).weights(), weights)


def test_a_refit_learns_from_all_and_keeps_the_first_figures(trained):
    first, refit = trained(preset="best", name="first"), trained(preset="best", refit=True)
    assert (refit.metrics.test, refit.metrics.calibration) == (
        first.metrics.test,
        first.metrics.calibration,
    )
    assert refit.metrics.refit
    assert len(refit.table("learned")) == len(refit.weights()["landmarks.points"]) == 200
    assert len(first.table("learned")) == 170
    assert not np.array_equal(first.weights()["network.weight"], refit.weights()["network.weight"])


def test_folds_score_every_patent_without_its_own_label(trained, dataset, monkeypatch):
    seen, begin = [], Trainer.__init__

    def watched(self, *arguments):
        begin(self, *arguments)
        seen.append(set(read_catalogue(dataset).ids_at(self.patents)))

    monkeypatch.setattr(Trainer, "__init__", watched)
    labels = read_labels(dataset)
    families = labels.frame.assign(group=[f"family {n % 50}" for n in range(200)])
    write_labels(dataset, Labels(families, labels.info))
    table = trained("value / year", folds=3).table("out_of_fold")
    assert list(table["id"]) == sorted(read_labels(dataset).frame["id"])
    assert (table.merge(families, on="id").groupby("group")["fold"].nunique() == 1).all()
    for fold, part in table.groupby("fold"):
        assert seen[fold].isdisjoint(part["id"])
    assert table["label"].isna().sum() == 23
    assert np.log1p(table[["label", "prediction"]]).corr().iloc[0, 1] > 0.9


@pytest.mark.parametrize(("task", "column"), [("planted", "planted"), ("value / year", "value")])
def test_the_test_labels_reach_neither_weights_nor_calibration(trained, dataset, task, column):
    first, labels = trained(task, preset="best", name="first"), read_labels(dataset)
    frame = labels.frame.copy()
    test = (frame["split"] == "test") & frame[column].notna()
    frame.loc[test, column] = np.random.default_rng(0).permutation(frame[column][test])
    write_labels(dataset, Labels(frame, labels.info))
    second = trained(task, preset="best")
    assert_same_weights(first.weights(), second.weights())
    assert first.metrics.calibration == second.metrics.calibration
    assert first.metrics.test != second.metrics.test


def test_a_second_identical_training_waits_and_takes_the_first_ones_run(trained, monkeypatch, caplog):
    caplog.set_level("INFO", "msabert")
    epoch, begun = Trainer.epoch, []

    def slow(self, number):
        begun.append(number)
        wait_for(lambda: "Waiting for it to end" in caplog.text)
        return epoch(self, number)

    monkeypatch.setattr(Trainer, "epoch", slow)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: trained(epochs=1), range(2))
    assert first.metrics == second.metrics
    assert begun == [1]


def test_a_truncated_model_is_named(trained):
    run = trained(epochs=1)
    run.folder.write_bytes("model.safetensors", run.folder.read_bytes("model.safetensors")[:-9])
    with pytest.raises(MsabertError, match=r"model\.safetensors is missing or damaged"):
        RunModel.load(run.folder)


@pytest.mark.gpu
def test_a_run_from_a_gpu_scores_alike_on_a_cpu(trained, dataset):
    run = trained()
    stored = run.table("predictions")
    model = RunModel.load(run.folder)
    assert model.blend.network.body.centre.is_cuda
    model.blend.network.body.to(torch.device("cpu"))
    rows = EmbeddingReader(read_catalogue(dataset), run.config.embedding).read(stored["id"])
    np.testing.assert_allclose(
        model.predict(rows, []).estimates.max(1), stored["confidence"], atol=1e-3
    )


def test_the_tf_idf_baseline_is_taught_subclasses_only_if_the_model_is(trained):
    taught, plain = (
        trained(epochs=1, subclasses=flag).metrics.baselines["tf-idf"] for flag in (True, False)
    )
    assert taught.test["log_loss"] != plain.test["log_loss"]


def test_a_gpu_fault_is_not_called_damage(trained, monkeypatch):
    def failing(self, device):
        raise RuntimeError("CUDA error: no kernel image is available")

    run = trained(epochs=1)
    monkeypatch.setattr(torch.nn.Module, "to", failing)
    with pytest.raises(RuntimeError, match="CUDA error"):
        RunModel.load(run.folder)
