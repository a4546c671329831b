"""Recall of real citations, for `search --before publication` and for the parts of its score.

The citations file needs the columns query and cited. Half of the queries, by a hash, are for tuning.
"""

import argparse
import zlib

import numpy as np
import pandas as pd

from msabert.pipeline.search.entries import Entry
from msabert.pipeline.search.ranker import WEIGHTS
from msabert.pipeline.search.searcher import Scope, Searcher
from msabert.pipeline.search.session import open_searcher
from msabert.storage.base.dataset import Dataset
from msabert.storage.index.table import Filter


def rankings(searcher: Searcher, entry: Entry, scope: Scope) -> dict[str, list[str]]:
    """The search itself, then each likeness alone over the same candidates."""
    rows = searcher.candidates(entry, scope, 10)
    ids, features = np.array(rows["id"]), searcher.ranker.features(entry, rows)
    meaning, words = features.T[:2]
    ranks = np.argsort(np.argsort(-np.array([meaning, words])))
    scores = {
        "search": features @ WEIGHTS,
        "without codes": features @ (WEIGHTS * [1, 1, 0, 1]),
        "without crowding": features @ (WEIGHTS * [1, 1, 1, 0]),
        "centred vectors alone": meaning,
        "TF-IDF alone": words,
        "their reciprocal ranks": (1 / (60 + ranks)).sum(0),
    }
    return {name: list(ids[np.argsort(-score, kind="stable")]) for name, score in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("citations")
    parser.add_argument("--data", required=True, help="an indexed folder of the documents")
    options = parser.parse_args()
    dataset = Dataset.at(options.data)
    searcher, rows = open_searcher(dataset), []
    for query, cited in pd.read_csv(options.citations).groupby("query")["cited"]:
        entry, half = searcher.stored(query), ("tuning", "test")[zlib.crc32(query.encode()) % 2]
        scope = searcher.scope(entry, Filter(entry.published))
        for name, ids in rankings(searcher, entry, scope).items():
            rows.append((half, name, cited.isin(ids[:10]).mean(), cited.isin(ids[:100]).mean()))
    frame = pd.DataFrame(rows, columns=["queries", "ranker", "recall at 10", "at 100"])
    print(frame.groupby(["queries", "ranker"]).agg(["mean", "sem", "count"]).round(3).to_string())


if __name__ == "__main__":
    main()
