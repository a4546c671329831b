"""Time and peak memory of `export --what measures`, and how close its estimates are to exact values.

    python -m benchmarks.measures DATA [DATA ...]
    python -m benchmarks.measures DATA --steps accuracy
    python -m benchmarks.measures DATA --steps accuracy --share 0.15

It only reads the data folders, such as those that `benchmarks.archive` leaves. `accuracy` takes the
exact values of up to 4,000 patents. `--share` forces the estimate on a small folder, with that share
of each year as its sample. A million patents over 50 years have a share of 0.15.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd

from benchmarks.archive import stage
from msabert.pipeline.measures.importance import exact_sample, sampled_share, similarity_frame
from msabert.pipeline.measures.timeline import Timeline
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import Catalogue, read_catalogue

CHECKED = 4_000


def timed(catalogue: Catalogue, what: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/{what}.parquet"
        seconds, peak = stage("export", "--data", catalogue.dataset, "--what", what, "--out", out)
    print(f"{len(catalogue):,} patents, {what}: {seconds:.0f} s, {peak:.2f} GB", flush=True)
    return seconds


def accuracy(catalogue: Catalogue, share: float | None) -> None:
    timeline = Timeline.of(catalogue)
    shares = sampled_share(timeline)
    exact = exact_sample(timeline, np.ones(len(catalogue), bool), CHECKED)
    wanted = np.isin(catalogue.positions(), exact.index)
    rough = similarity_frame(timeline, dict.fromkeys(shares, share) if share else shares, wanted)
    print(f"{len(catalogue):,} patents, a share of {share or np.median([*shares.values()]):.2f} a year")
    for name in exact:
        both = pd.concat([exact[name], rough[name]], axis=1).dropna()
        within = both.groupby(timeline.years[both.index]).rank(pct=True)
        print(
            f"  {name} of {len(both):,}: rank correlation {both.corr('spearman').iloc[0, 1]:.3f}, "
            f"within years {within.corr().iloc[0, 1]:.3f}; "
            f"median error {(rough[name] / exact[name] - 1).abs().median():.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument(
        "--steps", nargs="+", default=["measures"], choices=["measures", "owners", "accuracy"]
    )
    parser.add_argument("--share", type=float)
    options = parser.parse_args()
    catalogues = [read_catalogue(Dataset.at(folder).require()) for folder in options.folders]
    for step in options.steps:
        if step == "accuracy":
            for catalogue in catalogues:
                accuracy(catalogue, options.share)
        elif len(times := [timed(catalogue, step) for catalogue in catalogues]) > 1:
            print(f"The last takes {times[-1] / times[0]:.1f} times as long as the first.")


if __name__ == "__main__":
    main()
