"""`transfer` and `evaluate`: what a finished run does on other tasks and other patents."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss

from benchmarks.plain import embed_dataset
from msabert.notices import MsabertError
from msabert.pipeline.encoders.adapting.adaptation import adapt
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training import train as runs
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import transfer
from msabert.settings.labels import LabelSettings
from msabert.settings.lexicon import AdaptSettings
from msabert.settings.training import TrainSettings
from msabert.storage.labels.labels import Labels, read_labels, write_labels
from msabert.storage.runs.evaluations import list_evaluations
from tests.datasets import store_patents
from tests.runs import planted_dataset, planted_patents


@pytest.mark.parametrize("task", ["cpc-subclass", "planted", "value / year"])
def test_transfer_leaves_the_body_unchanged_and_learns_the_new_task(trained, dataset, task):
    source = trained(model="msabert-mean", preset="best", epochs=1)
    before = source.weights()
    run = transfer(dataset, source, task)
    after = run.weights()
    assert {key for key in after if not key.startswith("network.")} == {
        k for k in before if "body." in k
    }
    assert all(np.array_equal(after[key], before[key]) for key in after if key.startswith("body."))
    assert run.metrics.test.get("accuracy", run.metrics.test.get("r2")) > 0.8
    assert (run.config.task, run.config.source_task) == (task, "cpc-section")


def test_evaluating_on_its_own_test_split_repeats_the_run(trained, dataset):
    run = trained("value / year", epochs=1)
    evaluation = evaluate(dataset, run)
    assert evaluation.test == pytest.approx(run.metrics.test, rel=1e-4)
    assert list_evaluations(dataset) == [evaluation]


def test_another_folder_is_tested_beside_its_own_baselines(trained, tmp_path):
    run, other = trained(), planted_dataset(tmp_path / "other", 40, first=1000)
    embed_dataset(other, run.config.embedding)
    assert "tf-idf" in evaluate(other, run).baselines
    whole = evaluate(other, run, "all")
    assert whole.test["patents"] == 40
    assert whole.test["accuracy"] > 0.9
    assert whole.baselines["majority"].test["accuracy"] == 0.5


def test_a_new_split_is_refused(trained, dataset):
    run, labels = trained(epochs=1), read_labels(dataset)
    swapped = labels.frame["split"].map({"train": "test", "test": "train", "validation": "validation"})
    write_labels(dataset, Labels(labels.frame.assign(split=swapped), labels.info))
    for attempt in (lambda: evaluate(dataset, run), lambda: transfer(dataset, run, "planted")):
        with pytest.raises(MsabertError, match="140 of the 140 test patents"):
            attempt()


def test_the_same_abstract_under_another_number_is_refused(trained, tmp_path):
    run = trained(epochs=1)
    other = store_patents(tmp_path / "other", (replace(p, id=p.id + "1") for p in planted_patents(200)))
    build_labels(other, LabelSettings())
    with pytest.raises(MsabertError, match="170 of the 200 test patents"):
        evaluate(other, run, "all")


def test_a_refitted_run_has_no_test_split_left(trained, dataset):
    with pytest.raises(MsabertError, match="refitted on all labelled patents"):
        evaluate(dataset, trained(epochs=1, refit=True))


def test_patents_that_the_encoder_was_adapted_on_are_refused(dataset, tiny_encoder, caplog):
    labels = read_labels(dataset)
    seen = labels.frame.query("split == 'test'")["id"].tolist()[:2]
    earlier = labels.frame["id"].isin(seen).map({True: "train", False: "test"})
    write_labels(dataset, Labels(labels.frame.assign(split=earlier), labels.info))
    quick = {"steps": 1, "new_words": 0, "test_passages": 1}
    encoder = adapt(dataset, AdaptSettings(encoder=tiny_encoder, **quick)).folder
    write_labels(dataset, labels)
    settings = TrainSettings(encoder=str(encoder), max_tokens=8, epochs=1)
    embed_dataset(dataset, spec := choose_spec(settings))
    (run,) = runs.train(dataset, settings, spec)
    assert "adapted on 2 test patents" in caplog.text
    with pytest.raises(MsabertError, match="2 of the 30 test patents"):
        evaluate(dataset, run)


def test_a_balanced_cohort_is_evaluated_at_the_rate_that_it_serves(trained, dataset):
    run = trained("cohort", epochs=1)
    served = run.table("predictions").query("split == 'test'")
    expected = log_loss(served["label"], served["probability_1"])
    evaluation = evaluate(dataset, run)
    assert evaluation.test["log_loss"] == pytest.approx(expected, rel=1e-3)
    assert evaluation.baselines["majority"].test["log_loss"] == pytest.approx(
        log_loss(served["label"], [0.1] * 30)
    )
