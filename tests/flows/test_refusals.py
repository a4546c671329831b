import pytest

from msabert.flows.runtime import server
from msabert.pipeline.labels.build import build_labels
from msabert.settings.labels import LabelSettings
from tests.datasets import random_patents, store_patents


@pytest.mark.parametrize(
    "arguments",
    [
        ["build-dataset", "--files", "wrong"],
        ["build-dataset", "--labels", "wrong"],
        ["fetch-patents", "--patents", "wrong"],
        ["build-labels", "--oecd", "wrong"],
        ["train", "--task", "wrong"],
        ["run-experiments", "--task", "cpc-section", "--task", "wrong"],
    ],
    ids=" ".join,
)
def test_a_wrong_file_or_task_is_refused_before_a_server_starts(
    command, tmp_path, monkeypatch, arguments
):
    build_labels(store_patents(tmp_path, random_patents(20)), LabelSettings())
    monkeypatch.setattr(server, "prefect_api", lambda **_: pytest.fail("A server was asked for."))
    result = command(*arguments, "--data", tmp_path)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "wrong" in result.err
