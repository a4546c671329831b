"""A landscape's mean average precision on real topics, beside the best plain recipe.

    python -m benchmarks.landscape PRIOR_ART --data DIR [--draws 3]

DIR is an indexed folder of PRIOR_ART's documents. No code is read. With --draws, the seeds are drawn
afresh from each topic: the settings were chosen on those, and are reported on the given seeds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score as precision

from msabert.pipeline.encoders.vectors import unit
from msabert.pipeline.search.landscape.landscape import map_field
from msabert.pipeline.search.session import open_searcher
from msabert.settings.search import LandscapeOptions
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prior_art", type=Path)
    parser.add_argument("--data", required=True)
    parser.add_argument("--draws", type=int, default=0)
    options = parser.parse_args()
    searcher = open_searcher(dataset := Dataset.at(options.data))
    index, take = searcher.index, searcher.index.take

    def without_codes(places: np.ndarray) -> pa.Table:
        rows = take(places)
        return rows.set_column(rows.column_names.index("codes"), "codes", pa.repeat("", len(rows)))

    index.take = without_codes
    ids = pd.Index(index.scan(["id"])["id"].to_pylist())
    texts = read_catalogue(dataset).frame(["id", "title", "abstract", "claims"]).set_index("id")
    words = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(
        texts.loc[ids].agg(" ".join, axis=1)
    )
    vectors = index.vectors().astype(np.float32)
    plain, rows = sparse.hstack([unit(vectors - vectors.mean(0)), words], format="csr"), []
    for _, topic in pd.read_csv(options.prior_art / "topics.csv").groupby("topic"):
        drawn = [topic["id"].sample(15, random_state=n) for n in range(options.draws)]
        for seeds in drawn or [topic["id"][topic["seed"]]]:
            found = map_field(searcher, list(seeds), [], LandscapeOptions(top=len(ids)))
            right, other = np.isin([hit.id for hit in found.hits], topic["id"]), ~ids.isin(seeds)
            row = {"landscape": precision(right, -np.arange(len(right)))}
            if not drawn:
                peer = LogisticRegression(class_weight="balanced").fit(plain, ~other)
                scores = peer.decision_function(plain[other])
                row["logistic regression"] = precision(ids[other].isin(topic["id"]), scores)
            hits = right[: found.above].sum()
            row |= {"precision at the cut": hits / max(found.above, 1), "recall": hits / right.sum()}
            row |= {"recall by the left-out seeds": found.found / found.checked}
            rows.append(row | {"F1": 2 * hits / (found.above + right.sum())})
    print(pd.DataFrame(rows).mean().round(3).to_string())


if __name__ == "__main__":
    main()
