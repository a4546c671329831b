import shutil

import numpy as np
import pandas as pd
import pytest

from msabert import open_dataset
from msabert.storage.base.dataset import Dataset
from tests.folders import contents
from tests.scored_runs import dataset, trained

READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel, "dta": pd.read_stata}


@pytest.mark.parametrize("ending", READERS)
def test_each_table_comes_back_from_each_format(command, tmp_path, ending):
    run, data = trained(folds=2, epochs=1), open_dataset(str(dataset()))

    def exported(what):
        out = tmp_path / f"{what}.{ending}"
        result = command("export", "--data", dataset(), "--what", what, "--run", run.name, "--out", out)
        assert result.code == 0, result.err
        return READERS[ending](out).set_index("id").sort_index()

    columns = ["split", "winner", "value"]
    pd.testing.assert_frame_equal(
        exported("labels")[columns],
        data.labels().set_index("id")[columns],
        check_dtype=False,
        check_index_type=False,
    )
    np.testing.assert_allclose(
        exported("folds")["probability_1"], run.table("out_of_fold")["probability_1"]
    )
    ((patent, rows),) = data.embeddings(["US9000007"], key=run.config.embedding.key)
    mean = np.mean([part.astype(float).mean(0) for part in rows.values()], axis=0)
    np.testing.assert_allclose(exported("vectors").loc[patent], mean / np.linalg.norm(mean), atol=1e-5)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("data/labels.parquet", "keeps its own data"),
        ("data/runs/run/predictions.parquet", "keeps its own data"),
        ("ratings.csv", "would be lost"),
        ("folds.csv", "--folds 5"),
    ],
)
def test_no_stored_file_or_input_is_replaced(command, tmp_path, monkeypatch, out, cause):
    run = trained()
    monkeypatch.chdir(tmp_path)
    shutil.copytree(str(dataset()), "data", ignore=shutil.ignore_patterns("runs", "embeddings"))
    shutil.copytree(run.folder.url, "data/runs/run")
    (tmp_path / "ratings.csv").write_text("mine")
    Dataset.at("data").save({"labels": [str(tmp_path / "ratings.csv")]})
    before = contents(tmp_path)
    result = command("export", "--what", "folds" if "folds" in out else "labels", "--out", out)
    assert (result.code, cause in result.err) == (1, True), result.err
    assert contents(tmp_path) == before
