"""The closeness in meaning that ranks synonyms, against experts' ratings of pairs of patent phrases.

The file needs the columns anchor, target and score. Half of the anchors, by a hash, tune the weights.
"""

import argparse
import zlib

import numpy as np
import pandas as pd

from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.lexicon.phrases import WEIGHTS, features, stems
from msabert.settings.lexicon import MeaningSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs")
    parser.add_argument("--encoder", default=MeaningSettings().meaning_encoder)
    options = parser.parse_args()
    pairs = pd.read_csv(options.pairs, keep_default_na=False).sort_values("anchor", kind="stable")
    vectors = TextVectors.load(options.encoder)
    vectors([*pairs["anchor"], *pairs["target"]])
    rows = np.concatenate(
        [features(vectors, anchor, list(group)) for anchor, group in pairs.groupby("anchor")["target"]]
    )
    ratings, anchors = pairs["score"].to_numpy(), pairs["anchor"].to_numpy()
    tuning = np.array([zlib.crc32(anchor.encode()) % 2 == 0 for anchor in anchors])
    fitted = np.linalg.lstsq(rows[tuning], ratings[tuning])[0]
    print(f"Weights fitted on {len(set(anchors[tuning]))} tuning anchors: {fitted.round(3)}")
    both = zip(anchors, pairs["target"], strict=True)
    reworded = np.array([not set(stems(a)) <= set(stems(target)) for a, target in both])
    for name, chosen in (("Test pairs", ~tuning), ("Those without the anchor", ~tuning & reworded)):
        cosine, ours = np.corrcoef([ratings[chosen], rows[chosen, 1], rows[chosen] @ WEIGHTS])[0, 1:]
        print(
            f"{name}: {chosen.sum():,} of {len(set(anchors[chosen]))} anchors. "
            f"Pearson {ours:.3f}; the cosine alone has {cosine:.3f}"
        )


if __name__ == "__main__":
    main()
