import asyncio
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from transformers import AutoModel, AutoTokenizer

import msabert
from msabert import MsabertError, Predictor, open_dataset
from msabert.pipeline.models.scoring.scorer import score_patents
from tests.scored_runs import PATENTS, dataset, trained


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, msabert; print({'pandas', 'torch', 'prefect'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_manual_names_all_that_is_public():
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    methods = [
        name
        for kind in (Predictor, msabert.DataFolder, msabert.Encoder)
        for name in vars(kind)
        if name[0] != "_" and not name.startswith("set_")  # scikit-learn adds those.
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
    stored = pd.DataFrame(np.concatenate(list(run.vectors())), run.table("patents")["id"])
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


@pytest.mark.parametrize("layer", [-1, 1, -3])
def test_a_texts_vector_is_the_mean_of_that_layers_token_vectors(tiny_encoder, layer):
    texts = ["A valve with a wall.", "Loom"]
    model, tokenizer = (
        AutoModel.from_pretrained(tiny_encoder),
        AutoTokenizer.from_pretrained(tiny_encoder),
    )
    states = (
        model(**tokenizer(t, return_tensors="pt"), output_hidden_states=True).hidden_states
        for t in texts
    )
    expected = np.array([each[layer][0].mean(0).detach().numpy() for each in states])
    found = msabert.Encoder.load(tiny_encoder, layer=layer).vectors(pd.Series(texts))
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-3)


def test_a_text_or_layer_that_is_not_there_is_named(tiny_encoder):
    for missing in ("", None, float("nan")):
        with pytest.raises(MsabertError, match="Item 1 is empty"):
            msabert.Encoder.load(tiny_encoder).vectors(["A valve", missing])
    with pytest.raises(MsabertError, match="has 2 layers"):
        msabert.Encoder.load(tiny_encoder, layer=3)


@pytest.mark.usefixtures("msabert")
def test_a_frame_without_ids_is_built_and_trained_inside_an_event_loop(command, tmp_path, tiny_encoder):
    frame = pd.DataFrame({"abstract": [p.abstract for p in PATENTS[:80]], "won": [0, 1] * 40})

    async def work():
        data = msabert.build_dataset(
            tmp_path, files=frame, labels=[frame], encoder=tiny_encoder, layer=1
        )
        return data, msabert.train(data, task="won", epochs=3)

    data, predictor = asyncio.run(work())
    assert "-layer1-" in data.embedding_keys()[0]
    assert (predictor.predict(frame)["prediction"] == frame["won"]).mean() > 0.9
    for later in ("build-labels", "verify"):
        assert command(later, "--data", tmp_path).code == 0
    with pytest.raises(MsabertError, match="no option epoks"):
        msabert.train(data, epoks=1)


@pytest.mark.slow
def test_the_example_notebook_runs_beside_a_dask_client_and_leaves_no_process(
    tmp_path, monkeypatch, tiny_encoder
):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    text = (Path(__file__).parents[1] / "docs" / "example.ipynb").read_text()
    notebook = nbformat.reads(text.replace("sentence-transformers/all-MiniLM-L6-v2", tiny_encoder), 4)
    before = (
        "import distributed, psutil; mine = distributed.Client(processes=False, dashboard_address=None)"
    )
    after = (
        "assert distributed.get_client() is mine and mine.submit(abs, -1).result() == 1\n"
        "left = [str(child.cmdline()) for child in psutil.Process().children(True)]\n"
        "assert all('resource_tracker' in command for command in left), left"
    )
    notebook.cells = [
        nbformat.v4.new_code_cell(before),
        *notebook.cells,
        nbformat.v4.new_code_cell(after),
    ]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = "".join(
        output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", [])
    )
    assert "What the text adds to the controls" in shown and "Flow run" not in shown
