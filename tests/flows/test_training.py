import pandas as pd
import pytest

from benchmarks.samples import random_bert
from msabert.storage.labels.labels import Labels, read_labels, write_labels
from msabert.storage.runs.runs import list_runs
from tests.runs import planted_dataset

pytestmark = pytest.mark.slow


@pytest.fixture
def dataset(tmp_path, tiny_encoder):
    dataset = planted_dataset(tmp_path / "data", 80)
    dataset.save({"encoder": tiny_encoder})
    return dataset


def test_train_embeds_first_and_its_run_transfers_and_evaluates(msabert, dataset):
    assert "Tasks here: cpc-section" in msabert("train", "--data", dataset, "--task", "colour").err
    result = msabert("train", "--data", dataset)
    run = dataset.runs / "cpc-section-msabert-seed0"
    assert result.code == 0, result.err
    assert all(text in result.out + result.err for text in ("embedded first", "tf-idf", str(run)))
    assert dataset.report.exists("index.html")
    assert "finished already" in msabert("train", "--data", dataset).err

    assert msabert("transfer", "--run", run, "--task", "planted").code == 0
    assert dataset.runs.exists("planted-msabert-from-cpc-section-seed0/metrics.json")
    assert msabert("evaluate", "--run", "cpc-section-msabert-seed0", "--data", dataset).code == 0
    refused = msabert("evaluate", "--run", run, "--on", "all")
    assert refused.code == 1
    assert "overlap" in refused.err


def test_one_failure_stops_no_other_experiment_and_finished_ones_are_skipped(
    msabert, dataset, tmp_path
):
    labels, other = read_labels(dataset), planted_dataset(tmp_path / "other", 40, first=500)
    write_labels(dataset, Labels(labels.frame.assign(shuffled=1), labels.info))
    flags = ["--data", dataset, "--model", "bert", "--seeds", 2, "--epochs", 2]
    flags += ["--task", "cpc-section", "--task", "planted"]
    result = msabert("run-experiments", *flags, "--task", "shuffled")
    assert result.code == 1
    assert "1 of the experiments failed" in result.err
    sources = [run.config.source_task for run in list_runs(dataset)]
    assert (sources.count(None), sources.count("planted"), sources.count("cpc-section")) == (4, 2, 2)

    again = msabert("run-experiments", *flags, "--no-transfer", "--test-data", other)
    assert again.code == 0, again.err
    assert "4 runs, of which 4 are finished already" in again.err
    assert len((other.root / "evaluations").names()) == 2


def test_several_encoders_are_compared_in_one_report(msabert, tmp_path, tiny_encoder):
    dataset, other = planted_dataset(tmp_path / "data", 60), random_bert(tmp_path / "other", layers=1)
    flags = ["--task", "planted", "--model", "msabert", "--seeds", 1, "--epochs", 1, "--max-tokens", 8]
    result = msabert(
        "run-experiments", "--data", dataset, *flags, "--encoder", tiny_encoder, "--encoder", other
    )
    assert result.code == 0, result.err
    [pair] = pd.read_csv(dataset.report.at("planted-pairs.csv")).to_dict("records")
    assert {"other@" in pair["model"], "other@" in pair["against"]} == {True, False}
