from msabert.patent.record import Patent
from msabert.pipeline.labels.build import build_labels
from msabert.settings.labels import LabelSettings
from msabert.storage.labels.labels import Labels, write_labels
from tests.datasets import store_patents


def titles(path):
    return store_patents(
        path, [Patent(f"US{9_000_000 + n}", title=f"Valve {n % 20}") for n in range(60)]
    )


def test_equal_texts_without_an_abstract_share_a_split(tmp_path):
    frame = build_labels(titles(tmp_path), LabelSettings()).frame
    assert (frame.groupby(frame.index % 20)[["split", "group"]].nunique() == 1).all(axis=None)
    assert frame["group"].nunique() == 20


def test_equal_texts_that_were_placed_apart_stay_and_are_named(tmp_path, caplog):
    labels = build_labels(dataset := titles(tmp_path), LabelSettings())
    apart = ["train"] * 20 + ["validation"] * 20 + ["test"] * 20
    write_labels(dataset, Labels(labels.frame.assign(split=apart), labels.info))
    assert build_labels(dataset, LabelSettings()).frame["split"].tolist() == apart
    assert "20 texts lie in two splits" in caplog.text
