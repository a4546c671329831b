"""A run that learned from titles and abstracts, given whole patents."""

from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.plain import embed_dataset
from msabert import Predictor
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.training.recording import evaluate
from msabert.pipeline.models.training.train import train
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.runs.runs import METRICS
from tests.datasets import store_patents
from tests.runs import planted_patents


def labelled(path, patents, spec):
    dataset = store_patents(path, patents)
    build_labels(dataset, LabelSettings())
    embed_dataset(dataset, spec)
    return dataset


def short(patents):
    return [replace(patent, claims="", description="") for patent in patents]


@pytest.mark.parametrize(
    "flags",
    [
        {"blend": True},
        {"model": "bert"},
        {"model": "chunked-bert"},
        {"model": "cls"},
        {"standardise": False},
    ],
    ids=str,
)
def test_unseen_sections_change_no_score_and_are_named(tmp_path, choice, caplog, flags):
    settings = TrainSettings(epochs=1, **flags)
    spec = choose_spec(choice, settings.stream_of(settings.model))
    (run,) = train(labelled(tmp_path / "data", short(planted_patents(40)), spec), settings, spec)
    new = list(planted_patents(8, first=1000))
    whole = pd.DataFrame([patent.sections for patent in new], columns=SECTIONS)

    for metrics in (
        run.metrics,
        run.metrics.model_copy(update={"sections": {}}),
    ):  # As version 1 stored it
        run.folder.write_record(METRICS, metrics)
        predict = Predictor.load(run.folder.url).predict
        caplog.clear()
        scores = predict(whole)
        assert "no training patent had the section `claims`" in caplog.text
        pd.testing.assert_frame_equal(scores, predict(whole[["title", "abstract"]]))
        assert set(scores["sections"]) == {"title abstract"}

    predict(whole[["title"]])
    assert "8 of 8 documents: the section `abstract` is missing" in caplog.text
    assert predict(whole[["claims"]])["reason"][0].startswith("none of the sections")
    figures = [
        evaluate(labelled(tmp_path / name, patents, spec), run, "all").test
        for name, patents in (("whole", new), ("short", short(new)))
    ]
    assert figures[0] == pytest.approx(figures[1], rel=1e-3)
