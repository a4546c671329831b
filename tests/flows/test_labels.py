from msabert.pipeline.synthetic.sample import write_sample
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import read_cohort, read_labels
from tests.datasets import store_patents
from tests.folders import artifacts
from tests.oecd import patent


def test_a_cohort_is_drawn_labelled_from_remembered_tables_and_reported(msabert, tmp_path):
    oecd, data = write_sample(tmp_path, 60).oecd, tmp_path / "data"
    assert msabert("select-cohort", "--data", data, "--oecd", oecd, "--sample", 20).code == 0
    ids = read_cohort(Dataset.at(data))["id"]
    dataset = store_patents(data, (patent(n, id=number) for n, number in enumerate(ids)))

    built = msabert("build-labels", "--data", data)
    assert read_labels(dataset).frame["acceptance"].count() == 20
    for text in (built.err, artifacts(data)["join"]):
        assert "20 labelled by the thesis rule" in text and "Grant rate by office" in text

    assert msabert("build-labels", "--data", data, "--forget", "oecd").code == 0
    assert read_labels(dataset).frame["acceptance"].count() == 0
    assert dataset.info().settings.get("oecd") is None
