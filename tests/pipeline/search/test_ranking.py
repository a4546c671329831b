from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from msabert.patent.record import Patent
from msabert.pipeline.search.entries import Entry, Terms
from msabert.pipeline.search.ranker import Ranker
from msabert.storage.index.table import TERM_SLOTS, schema


def test_each_likeness_is_measured_apart_and_a_missing_code_counts_as_average():
    info = SimpleNamespace(sampled=9, centre=[0, 0])
    ranker = Ranker(SimpleNamespace(info=info, frequencies=np.zeros(TERM_SLOTS)))
    query = Entry.of(Patent("q", abstract="quiet kettle", cpc=("A47J27/21",)), np.array([1.0, 0]))
    candidates = [
        ([1, 0], "loom", " H01M4/13"),
        ([0, 1], "quiet kettles", " A47J27/21"),
        ([0, 1], "kettle", ""),
    ]
    rows = [
        {"vector": np.float16(vector), "codes": codes, "terms": t.slots, "counts": t.counts}
        for vector, text, codes in candidates
        for t in [Terms.of(text)]
    ]
    table = pa.Table.from_pylist(rows, schema(2))
    expected = [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0.5**0.5, 0.5, 0]]
    assert ranker.features(query, table) == pytest.approx(np.array(expected), abs=1e-6)
    assert ranker.scores(query, table).argmax() == 1
