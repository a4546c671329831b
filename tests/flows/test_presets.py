"""A token table through every stage, on synthetic patents."""

import sys

import numpy as np
import pandas as pd
import pytest
from model2vec import StaticModel

import msabert as package
from msabert.pipeline.encoders.vectors import unit
from msabert.settings.embedding import SMALL_ENCODER, TABLE_WINDOW
from msabert.settings.flows import FLOWS, BuildSettings
from msabert.settings.resolve import resolve
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.index import require_info
from msabert.storage.runs.runs import open_run
from tests.folders import contents, finish, start
from tests.runs import planted_patents
from tests.token_tables import small_table, small_teacher


def table(path, count, first=0):
    rows = [
        {"id": p.id, "title": p.title, "abstract": p.abstract, "claims": f"1. {p.claims}"}
        | {"cpc": p.cpc[0], "new": int("novel" in p.claims)}
        for p in planted_patents(count, first)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def data(msabert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fast")
    file, data = table(folder / "first.csv", 120), folder / "data"
    for line in (
        f"build-dataset --files {file} --labels {file} --preset fast --encoder {small_teacher()}",
        "train --task new --folds 2 --epochs 2 --name run",
        "build-index",
    ):
        result = msabert(*line.split(), "--data", data)
        assert result.code == 0, result.err
    return data


def test_small_is_minilm_at_254_tokens_whatever_the_folder_remembers():
    settings = resolve(BuildSettings, {"preset": "small"}, {"encoder": "table", "window": 512})
    assert (settings.encoder, settings.max_tokens, settings.window) == (SMALL_ENCODER, 254, None)


@pytest.mark.parametrize("preset", ["fast", "small", "best", "thesis"])
def test_every_preset_means_something_wherever_text_is_embedded_or_learned_from(preset):
    for name in ("build-dataset", "embed", "build-index", "train", "run-experiments"):
        others = {"fast", "small", "best", "thesis"} - {preset}
        values = FLOWS[name].settings.preset_values
        assert values(preset) and values(preset) not in map(values, others)


def test_a_preset_that_changes_nothing_says_so(data, msabert):
    result = msabert("build-labels", "--data", data, "--preset", "best")
    assert "The preset best changes nothing in build-labels" in result.out + result.err


def test_best_trains_several_networks_on_the_folders_own_embeddings(data, msabert):
    before = contents(data / "embeddings")
    assert (
        msabert("train", "--data", data, "--task", "new", "--preset", "best", "--epochs", 1).code == 0
    )
    assert contents(data / "embeddings") == before
    weights = open_run(data / "runs/new-msabert-best-epochs1-seed0").weights()
    assert len({weights[key].tobytes() for key in weights if key.endswith("attention.context")}) == 3


def test_a_folder_that_outgrows_its_table_gets_a_new_one_and_its_runs_keep_theirs(msabert, tmp_path):
    data, draft = tmp_path / "data", table(tmp_path / "one.csv", 1, 900)

    few = table(tmp_path / "a.csv", 30)

    def run(line):
        result = msabert(*line.split(), "--data", data)
        assert result.code == 0, result.err
        return result.out + result.err

    run(f"build-dataset --files {few} --preset fast --encoder {small_teacher()}")
    run("build-index"), run("train --epochs 1 --name early")
    first, scores = open_run(data / "runs/early").config.embedding.encoder, run(f"score {draft}")
    assert "outgrown" in run(f"build-dataset --files {table(tmp_path / 'b.csv', 90, 30)}")
    assert "outgrown" not in run(f"build-dataset --files {table(tmp_path / 'c.csv', 8, 200)}")
    now = Dataset.at(data).info().settings["encoder"]
    assert first.name != now == require_info(Dataset.at(data)).embedding.encoder.name
    assert len(list((data / "encoders").iterdir())) == 2
    run("clean --yes")
    assert run(f"score {draft}") == scores
    # A table that is named is taken as it is.
    assert "outgrown" not in run(f"embed --encoder {first.name}")


def test_a_whole_section_is_read_as_a_sequence_of_rows(msabert, tmp_path):
    pd.DataFrame({"description": ["valve " * 5000]}).to_csv(file := tmp_path / "long.csv", index=False)
    data = tmp_path / "data"
    assert (
        msabert("build-dataset", "--data", data, "--files", file, "--encoder", small_table()).code == 0
    )
    [(_, rows)] = package.open_dataset(data).embeddings()
    assert len(rows["description"]) == 4096 // TABLE_WINDOW
    assert msabert("build-dataset", "--data", data, "--preset", "fast").code == 0
    assert not (data / "encoders").exists()


def test_stored_rows_are_the_tables_means(data):
    folder = package.open_dataset(data)
    peer = StaticModel.from_pretrained(Dataset.at(data).info().settings["encoder"])
    ours = np.vstack([rows["abstract"] for _, rows in folder.embeddings()]).astype(np.float32)
    np.testing.assert_allclose(unit(ours), peer.encode(list(folder.patents()["abstract"])), atol=2e-3)


def test_folds_evaluate_and_transfer_score_the_patents_that_the_table_read(data, msabert):
    run = open_run(data / "runs/run")
    assert len(run.table("out_of_fold")) == 120 and run.metrics.pooled.test["auc"] > 0.9
    for line in ("evaluate --run run", "transfer --run run --task cpc-section"):
        result = msabert(*line.split(), "--data", data)
        assert result.code == 0, result.err


def test_scoring_explaining_and_searching_import_no_transformers(data):
    one = table(data.parent / "one.csv", 1, 500)
    program = f"""
import sys, msabert
from msabert.cli.main import run
assert run("score {one} --run {data}/runs/run --explain {data.parent}/a.html".split()) == 0
assert run("search {one} --data {data} --by-claim".split()) == 0
msabert.Encoder.load("{small_table()}").vectors(["a valve"])
assert "transformers" not in sys.modules
"""
    assert "Claim 1" in finish(start("-c", program, program=[sys.executable]))


def test_what_needs_a_transformer_takes_the_teacher_or_says_why_not(data, msabert):
    assert msabert("complete", "the valve", "--encoder", small_table(), "--words", 1).code == 0
    refused = msabert("train", "--data", data, "--task", "new", "--model", "cls")
    assert refused.code == 1 and "token table has none" in refused.err


def test_later_patents_reuse_the_table(data, msabert):
    before = contents(data / "encoders") | contents(data / "embeddings")
    for first, preset in ((200, ["--preset", "fast"]), (300, [])):
        file = table(data.parent / f"later{first}.csv", 8, first)
        result = msabert("build-dataset", "--data", data, "--files", file, *preset)
        assert "Embedded 8 patents" in result.out + result.err
    assert before.items() <= (contents(data / "encoders") | contents(data / "embeddings")).items()
    assert len(list((data / "encoders").iterdir())) == len(list((data / "embeddings").iterdir())) == 1
