"""One table of cases for all that ask whether two documents are one invention. All are synthetic."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.plain import embed_dataset
from msabert.notices import MsabertError
from msabert.patent.record import Patent
from msabert.pipeline.encoders.plan import choose_spec
from msabert.pipeline.labels.build import build_labels
from msabert.pipeline.models.data.problem import refuse_overlap
from msabert.pipeline.models.scoring.scorer import score_patents
from msabert.pipeline.models.training.train import train
from msabert.pipeline.search.build import update_index
from msabert.pipeline.search.novelty import novelty_table
from msabert.pipeline.search.searcher import Searcher
from msabert.settings.embedding import EmbeddingChoice
from msabert.settings.labels import LabelSettings
from msabert.settings.training import TrainSettings
from msabert.storage.index.index import require_info
from msabert.storage.index.table import Filter
from msabert.storage.patents.catalogue import read_catalogue
from tests.datasets import prose, store_patents
from tests.oecd import family, member, write_oecd
from tests.token_tables import small_table

EARLY, LATE = date(2001, 1, 1), date(2010, 1, 1)
# What both of a pair have; whether they share a split, and whether they hide from each other's search.
CASES = {
    "application": ({"application_number": "12000001"}, True, True),
    "family": ({}, True, True),
    "abstract": ({"abstract": "A drug tablet."}, True, True),
    "whole text": ({"title": "Plough", "abstract": "", "claims": "1. A plough."}, True, True),
    "title alone": ({"title": "Radio", "abstract": ""}, True, False),
    "title and priority": ({"title": "Memory", "priority_date": LATE}, False, False),
    "nothing": ({}, False, False),
}
each_case = pytest.mark.parametrize("case", CASES)


def patent(number, day=EARLY):
    texts = {"title": prose(3, number), "abstract": prose(12, -number - 1)}
    code = ("A61K9/00", "H01M4/13")[number % 2]
    return Patent(
        f"US{9_000_000 + number}", cpc=(code,), filing_date=day, publication_date=day, **texts
    )


PAIRS = {
    case: (replace(patent(100 + n), **shared), replace(patent(200 + n, LATE), **shared))
    for n, (case, (shared, *_)) in enumerate(CASES.items())
}


def folder(path, patents):
    members = [member(1, twin.id) for twin in PAIRS["family"]]
    write_oecd(path / "oecd", core=[family(1)], members=members)
    dataset = store_patents(path / "data", [*map(patent, range(60)), *patents])
    return dataset, build_labels(dataset, LabelSettings(oecd=str(path / "oecd")))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    dataset, labels = folder(
        tmp_path_factory.mktemp("both"), [p for pair in PAIRS.values() for p in pair]
    )
    embed_dataset(dataset, spec := choose_spec(EmbeddingChoice(encoder=small_table())))
    update_index(dataset, spec)
    return dataset, labels, Searcher(dataset, require_info(dataset))


@pytest.fixture(scope="module")
def run_on_firsts(tmp_path_factory):
    dataset, _ = folder(tmp_path_factory.mktemp("firsts"), [first for first, _ in PAIRS.values()])
    return train(dataset, TrainSettings(model="tf-idf", refit=True), None)[0]


def test_splits_and_folds(both):
    dataset, labels, _ = both
    [run] = train(dataset, TrainSettings(model="tf-idf", folds=3), None)
    frame = labels.frame.merge(run.table("out_of_fold"), on="id").set_index("id")
    for case, pair in PAIRS.items():
        kinds = frame.loc[[twin.id for twin in pair], ["group", "split", "fold"]].nunique()
        assert (kinds.max() == 1) == (kinds["group"] == 1) == CASES[case][1], case


@each_case
def test_the_guard_and_seen(both, run_on_firsts, case):
    (dataset, labels, _), second = both, PAIRS[case][1]
    assert score_patents(dataset, [second.id], [run_on_firsts.folder])["seen"][0] == CASES[case][1]
    catalogue, refused = read_catalogue(dataset), False
    try:
        refuse_overlap(run_on_firsts, catalogue, labels, catalogue.positions([second.id]))
    except MsabertError:
        refused = True
    assert refused == CASES[case][1]


@each_case
def test_search_and_novelty(both, case):
    searcher, (first, second), hidden = both[2], PAIRS[case], CASES[case][2]
    entry = searcher.stored(second.id)
    hits = searcher.closest(entry, searcher.scope(entry, Filter()), 100)
    assert (first.id not in {hit.id for hit in hits}) == hidden
    ids = np.array(searcher.index.scan(["id"])["id"])
    earlier = (searcher.index.facts.published == EARLY.toordinal()) & ~((ids == first.id) & hidden)
    cosines = np.sort(searcher.index.vectors()[earlier].astype(float) @ entry.vector.astype(float))
    table = pd.DataFrame(novelty_table(searcher.index, 50).to_pydict()).set_index("id")
    found = [table["novelty"][second.id], searcher.novelty.measure(entry).distance]
    assert found == pytest.approx([1 - cosines[-10:].mean()] * 2, abs=1e-5)
