"""From where is an element's match good? Elements against their own description, and a stranger's.

    python -m benchmarks.matches DATA [--patents 120]

DATA is an indexed folder of patents with claims and descriptions. A stranger has no CPC section in
common. On the first half of the patents, the bar is the one with the fewest errors, where a
stranger that passes counts twice. The second half gives the rates, at the bar that msabert uses.
"""

import argparse

import numpy as np

from msabert.patent.claims import charted_claims
from msabert.patent.record import Patent
from msabert.pipeline.search.charts import WELL, Charter
from msabert.pipeline.search.session import open_searcher
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--patents", type=int, default=120)
    options, random = parser.parse_args(), np.random.default_rng(0)
    searcher = open_searcher(dataset := Dataset.at(options.data))
    catalogue, charter, values = read_catalogue(dataset), Charter(searcher), []
    drawn = catalogue.patents(random.choice(len(catalogue), options.patents, replace=False))
    patents = [p for p in drawn if p.description and p.cpc and charted_claims(p.claims)]
    random.shuffle(patents)
    for patent in patents:
        sections = {code[0] for code in patent.cpc}
        strangers = [other for other in patents if sections.isdisjoint(code[0] for code in other.cpc)]
        own = Patent(f"own {patent.id}", description=patent.description)
        elements = charted_claims(patent.claims)[0].elements[:8]
        found = (charter.best_passages(elements, p) for p in (own, random.choice(strangers)))
        values.append(np.array([[value for _, value in each] for each in found]))
    tuning, test = np.hstack(values[: len(values) // 2]), np.hstack(values[len(values) // 2 :])
    print(f"{searcher.info.embedding.encoder.slug}: {test.shape[1]:,} test elements")
    bars = (np.arange(100) / 100).tolist()
    errors = {bar: (tuning[0] < bar).sum() + 2 * (tuning[1] >= bar).sum() for bar in bars}
    print(f"The first half suggests a bar of {(best := min(errors, key=errors.get))}.")
    for bar in sorted({WELL, best}):
        own, strange = (test >= bar).mean(1)
        print(f"At {bar}: {own:.1%} pass in their own description, and {strange:.1%} in a stranger.")


if __name__ == "__main__":
    main()
