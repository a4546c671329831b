"""Landscapes on real topics, from 15 seeds and after 40 marks, beside plain recipes.

    python -m benchmarks.landscape fields FIELDS --data DIR [--draws 3]
    python -m benchmarks.landscape diluted FIELDS --data DIR
    python -m benchmarks.landscape groups PRIOR_ART --data DIR

`fields` builds a folder in DIR for each topic of FIELDS, and `diluted` one for all topics, of which
each keeps a hundredth of that folder's size. For `groups`, DIR is an indexed folder of PRIOR_ART's
documents, and no code is read. With --draws, the seeds are drawn afresh from each topic: the settings
were chosen on those, and are reported on the given seeds. The seeds count in no figure but the
estimate's. A marked patent counts as it was marked.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score as precision
from sklearn.metrics import f1_score

import msabert
from msabert.notices import collected
from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.landscape.landscape import ASKED, Landscape, map_field
from msabert.pipeline.search.searcher import Searcher
from msabert.pipeline.search.session import open_searcher
from msabert.settings.search import LandscapeOptions
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue

SEEDS, ROUNDS = 15, 4


def built(folder: Path, rows: pd.DataFrame) -> Searcher:
    if not (folder / "index").exists():
        msabert.build_dataset(folder, files=rows[["id", "title", "abstract"]])
        msabert.build_index(folder)
    return open_searcher(Dataset.at(folder))


def without_codes(searcher: Searcher) -> Searcher:
    take = searcher.index.take

    def uncoded(places: np.ndarray) -> pa.Table:
        rows = take(places)
        return rows.set_column(rows.column_names.index("codes"), "codes", pa.repeat("", len(rows)))

    searcher.index.take = uncoded
    return searcher


def topics(kind: str, source: Path, data: Path) -> Iterator[tuple[str, Searcher, pd.DataFrame]]:
    """Each with its folder and its members."""
    if kind == "groups":
        searcher = without_codes(open_searcher(Dataset.at(data)))
        yield from (
            (n, searcher, own) for n, own in pd.read_csv(source / "topics.csv").groupby("topic")
        )
        return
    rows = pd.read_parquet(source / "topics.parquet")
    if kind == "diluted":
        rows = rows.sample(frac=1, random_state=0).sort_values("seed", ascending=False, kind="stable")
        rows = rows[(rows["belongs"] == 0) | (rows.groupby(["topic", "belongs"]).cumcount() < 60)]
        searcher = built(data / kind, rows)
    for name, own in rows.groupby("topic"):
        yield name, built(data / name, own) if kind == "fields" else searcher, own[own["belongs"] == 1]


def plain_recipes(searcher: Searcher, seeds: list[str], members: set[str]) -> dict[str, float]:
    ids = pd.Index(searcher.index.scan(["id"])["id"].to_pylist())
    texts = (
        read_catalogue(searcher.dataset).frame(["id", "title", "abstract", "claims"]).set_index("id")
    )
    words = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(
        texts.loc[ids].agg(" ".join, axis=1)
    )
    vectors = searcher.index.vectors().astype(np.float32)
    plain = sparse.hstack([unit(vectors - vectors.mean(0)), words], format="csr")
    right, other = ids.isin(members), ~ids.isin(seeds)
    peer = LogisticRegression(class_weight="balanced").fit(plain, ~other).decision_function(plain)
    likeness = (plain @ plain[~other].T).toarray()
    left_out = (likeness[~other].sum(1) - likeness[~other].diagonal()) / (len(seeds) - 1)
    simple = likeness.mean(1) >= np.quantile(left_out, 0.2)
    return {
        "plain: AP of a logistic regression": precision(right[other], peer[other]),
        "plain: F1 of mean similarity, cut at four in five seeds": f1_score(
            right[other], simple[other]
        ),
    }


def field_of(found: Landscape) -> set[str]:
    return {hit.id for hit in found.hits if hit.score >= found.cut}


def trial(searcher: Searcher, seeds: list[str], members: set[str], rounds: int) -> list[dict]:
    """A row for each round of marks."""
    ins, outs, wanted, rows, last = list(seeds), [], members - set(seeds), [], set()
    for marks in range(0, rounds * ASKED + 1, ASKED):
        found = map_field(searcher, ins, outs, LandscapeOptions())
        listed = (field := field_of(found)) - set(seeds)
        right = len(listed & wanted)
        row = {"marks": marks, "F1": 2 * right / (len(listed) + len(wanted))}
        row |= {"precision": right / max(len(listed), 1), "recall": right / len(wanted)}
        if not marks:
            whole = map_field(searcher, ins, [], LandscapeOptions(top=searcher.info.patents))
            order = [hit.id in wanted for hit in whole.hits if hit.id not in seeds]
            row |= {"AP": precision(order, -np.arange(len(order)))}
            row |= {"recall by the left-out seeds": found.found / len(seeds)}
        if found.estimate:
            (least, likely, most), true = found.estimate.belonging, len(field & members)
            row |= {"belong": true / len(field), "estimated": likely / len(field)}
            row |= {"error": abs(likely - true) / len(field), "in the range": least <= true <= most}
            row |= {"foreseen change": found.estimate.change, "settled": found.settled}
        if rows:
            rows[-1]["change"] = len(field ^ last) / len(last)
        rows.append(row)
        last = field
        for hit in found.asked:
            (ins if hit.id in members else outs).append(hit.id)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["fields", "diluted", "groups"])
    parser.add_argument("source", type=Path)
    parser.add_argument("--data", required=True, type=Path)
    parser.add_argument("--draws", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options, rows = parser.parse_args(), []
    for name, searcher, topic in topics(options.kind, options.source, options.data):
        drawn = [topic["id"].sample(SEEDS, random_state=n) for n in range(options.draws)]
        for seeds in drawn or [topic["id"][topic["seed"]]]:
            with collected(private=True):
                own = trial(searcher, list(seeds), set(topic["id"]), options.rounds)
            own[0] |= {} if drawn else plain_recipes(searcher, list(seeds), set(topic["id"]))
            rows += [row | {"topic": name} for row in own]
            for row in rows[-len(own) :]:
                row["F1 still to gain"] = own[-1]["F1"] - row["F1"]
    frame = pd.DataFrame(rows).set_index(["topic", "marks"]).astype(float)
    print(frame["F1"].groupby(["topic", "marks"]).mean().unstack().round(3).to_string(), end="\n\n")
    print(frame.groupby("marks").mean().T.round(3).to_string(na_rep=""), end="\n\n")
    if {"settled", "change"} <= set(frame):
        by_verdict = frame.dropna(subset="change").groupby("settled")
        figures = by_verdict[["foreseen change", "change", "F1 still to gain"]]
        print(figures.agg(["count", "mean", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
