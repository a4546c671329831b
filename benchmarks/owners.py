"""Whether close owners hold like patents, and what comparing two of them costs.

    python -m benchmarks.owners DIR --steps closest time

DIR is an indexed folder: real patents for `closest`, and one of `benchmarks.archive` for `time`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from msabert.notices import collected
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.owners import owners
from msabert.pipeline.actions.search import search
from msabert.pipeline.search.landscape.features import Features
from msabert.pipeline.search.owners.portfolios import portfolios_of
from msabert.pipeline.search.queries import Limits
from msabert.pipeline.views.owners import comparison_lines
from msabert.settings.search import FilterOptions, SearchOptions

LEAST, TOP = 5, 10


def closest(loaded: Loaded) -> None:
    """The judge is the cosine of two owners' shares of CPC subclasses, which no ranking reads."""
    portfolios, index = portfolios_of(loaded.searcher, Limits()), loaded.searcher.index
    rows, large = index.take(np.arange(index.info.patents)), portfolios.counts >= LEAST
    subclasses = CountVectorizer(analyzer=lambda codes: {code[:4] for code in codes.split()})
    codes = normalize(subclasses.fit_transform(rows["codes"].to_pylist()))
    uncoded = rows.drop_columns("codes").append_column("codes", [[""] * len(rows)])
    words = Features.of(uncoded, loaded.searcher.ranker).terms

    def cosines(patents: object) -> np.ndarray:
        means = normalize(portfolios.held[large] @ patents)
        return (means @ means.T).toarray()

    judge, vectors = cosines(codes), portfolios.vectors[large]
    rankings = {"msabert": vectors @ vectors.T, "TF-IDF": cosines(words), "the best possible": judge}
    for name, values in rankings.items():
        best = np.argsort(np.where(np.eye(len(values)), np.inf, -values))[:, :TOP]
        print(f"{name}: {np.take_along_axis(judge, best, 1).mean():.3f}")
    print(f"any others: {judge[~np.eye(len(judge), dtype=bool)].mean():.3f}; {len(judge)} owners")


def timed(loaded: Loaded) -> None:
    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        with collected(private=True):
            work()
        return time.perf_counter() - start

    def compare(*names: str) -> object:
        found = owners(loaded, FilterOptions(owner=list(names)))
        return list(comparison_lines(found)), found.table()

    def find(id: str, *names: str) -> object:
        return list(search(loaded, SearchOptions(before="none", owner=list(names)), ids=[id]))

    index = loaded.searcher.index
    ids = index.take(index.shuffled[:7])["id"].to_pylist()
    # The first search of a year and section also finds the peers for its novelty.
    one = median(min(seconds(partial(find, id)) for _ in range(2)) for id in ids)
    cold = seconds(lambda: portfolios_of(loaded.searcher, Limits()).vectors)
    portfolios = portfolios_of(loaded.searcher, Limits())
    names, counts = portfolios.owners.names, portfolios.counts
    print(f"{index.info.patents:,} patents, {len(names):,} owners. A search takes {one:.2f} s.")
    print(f"Reading the owners and their vectors, once: {cold:.1f} s")
    for first in (0, 100):
        pair = names[first : first + 2]
        both = median([seconds(partial(compare, *pair)) for _ in range(4)][1:])
        limited = median(seconds(partial(find, id, pair[0])) for id in ids[:3])
        print(
            f"Owners of {counts[first]:,} and {counts[first + 1]:,} patents: a comparison takes "
            f"{both / one:.1f} searches, and a search within the first {limited / one:.1f}"
        )


def main() -> None:
    steps = {"closest": closest, "time": timed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    options = parser.parse_args()
    for step in options.steps:
        steps[step](Loaded(options.data))


if __name__ == "__main__":
    main()
