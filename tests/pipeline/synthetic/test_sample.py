import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score

from benchmarks.plain import ingest_file
from msabert.pipeline.synthetic.sample import write_sample
from msabert.pipeline.synthetic.us_tables import write_us_tables
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.changes import add_sources
from tests.oecd import labelled


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    sample, dataset = write_sample(folder), Dataset.at(folder / "data")
    catalogue = add_sources(dataset, [ingest_file(dataset, str(sample.files)).key])
    tables = {"oecd": str(sample.oecd), "outcomes": str(write_us_tables(folder))}
    return catalogue.frame().set_index("id"), labelled(dataset, **tables)


def test_every_patent_is_read_and_every_task_is_called_synthetic(built):
    patents, labels = built
    assert len(patents) == len(labels.frame) == 400
    assert all(task.synthetic for task in labels.info.tasks)


def test_grant_rates_fall_in_the_last_years(built):
    rates = built[1].info.report.grant_rates
    assert rates[-1].epo < np.mean([rate.epo for rate in rates[:10]]) / 2


@pytest.mark.parametrize(
    ("name", "floor", "chance"),
    [
        ("cpc-section", 0.8, 0.25),
        ("acceptance", 0.75, 0.6),
        ("quality", 0.5, 0.05),
        ("us-citation-percentile", 0.3, 0.05),
    ],
)
def test_words_reveal_the_planted_labels_but_not_shuffled_ones(built, name, floor, chance):
    patents, labels = built
    task = labels.task(name)
    target = labels.frame.set_index("id")[task.column].dropna()
    texts = patents.loc[target.index, ["title", "abstract", "claims", "description"]].agg(
        " ".join, axis=1
    )
    words = TfidfVectorizer().fit_transform(texts).toarray()
    model = Ridge() if task.kind == "regression" else RidgeClassifier()
    values = np.array(target.tolist())
    assert cross_val_score(model, words, values).mean() > floor
    assert cross_val_score(model, words, np.random.default_rng(0).permutation(values)).mean() < chance


def test_a_seed_fixes_the_bytes(tmp_path):
    first, again, other = (write_sample(tmp_path / str(n), 5, n // 2).files for n in range(3))
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()
