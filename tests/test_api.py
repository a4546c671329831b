import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import msabert
from msabert import MsabertError, Predictor, open_dataset
from msabert.pipeline.scoring.batch import score_patents
from tests.scored_runs import PATENTS, dataset, trained


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, msabert; print({'pandas', 'torch', 'prefect'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_manual_names_all_that_is_public():
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    methods = [
        name for kind in (Predictor, msabert.DataFolder) for name in vars(kind) if name[0] != "_"
    ]
    assert [name for name in msabert.__all__ + methods if name not in manual] == []


def test_a_data_folders_own_table_scores_as_it_did_in_training():
    run = trained("value", cpc_input=True)
    stored = run.table("predictions").set_index("id")
    frame = open_dataset(str(dataset())).patents().set_index("id", drop=False).loc[stored.index]
    scores = Predictor.load(Path(run.folder.url)).predict(frame)
    assert scores["id"].tolist() == scores.index.tolist() == stored.index.tolist()
    assert scores["prediction"].tolist() == pytest.approx(stored["prediction"].tolist(), abs=0.02)


def test_every_row_keeps_its_place_and_one_without_text_gets_a_reason():
    frame = pd.DataFrame(
        {"Abstract": [PATENTS[1].abstract, None, "\u200b", PATENTS[2].abstract]}, list("wxyz")
    )
    scores = Predictor.load(trained().folder.url).predict(frame)
    assert scores["prediction"].dropna().to_dict() == {"w": 1, "z": 0}
    assert scores["reason"].str.startswith("no text").fillna(False).tolist() == [
        False,
        True,
        True,
        False,
    ]


def test_an_empty_frame_gives_an_empty_table_and_one_without_text_is_refused():
    predictor = Predictor.load(trained().folder.url)
    scores = predictor.predict(pd.DataFrame({"title": []}))
    assert scores.empty and "probability_1" in scores
    with pytest.raises(MsabertError, match="no title, abstract, claims or description"):
        predictor.predict(pd.DataFrame({"text": ["A valve."]}))


def test_a_data_folder_gives_its_tables_embeddings_and_document_vectors():
    run, data = trained(), open_dataset(str(dataset()))
    ids = [PATENTS[7].id, PATENTS[2].id]
    assert len(data.patents(["id", "title"]).merge(data.labels(), on="id")) == len(PATENTS)
    assert run.name in data.runs()
    rows = dict(data.embeddings(ids, key=run.config.embedding.key))
    # 80 tokens, [CLS] and [SEP] fill three windows of 32.
    assert list(rows) == ids and rows[ids[0]]["description"].shape == (3, 128)
    stored = pd.DataFrame(run.vectors(), run.table("patents")["id"])
    np.testing.assert_allclose(data.document_vectors(run.name, ids), stored.loc[ids], atol=1e-4)


def test_what_is_not_there_is_named(tmp_path):
    run, data = trained(), open_dataset(str(dataset()))
    with pytest.raises(MsabertError, match="not a data folder"):
        open_dataset(tmp_path)
    with pytest.raises(MsabertError, match=run.config.embedding.key):
        data.embeddings(key="other")
    with pytest.raises(MsabertError, match="no patent US1"):
        data.document_vectors(run.name, ["US1"])


def test_stored_patents_are_scored_in_the_order_asked():
    stored = trained().table("predictions")[::-1]
    scores = score_patents(dataset(), stored["id"].tolist(), [trained().folder.url])
    assert scores["probability_1"].tolist() == pytest.approx(stored["probability_1"].tolist(), abs=1e-5)
    assert score_patents(dataset(), [], [trained().folder.url]).columns.equals(scores.columns)
