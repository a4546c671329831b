"""When is an element's match good? True elements, the same with one word wrong, and strangers.

    python -m benchmarks.matches DATA [--patents 120]

DATA is an indexed folder of patents with claims and descriptions. A true element is matched against
its own patent's description. In a hard one, the element's rarest word is replaced by one that the
patent lacks: the rarest of another element, from a patent of the same CPC section. A stranger has no
CPC section in common. The first half of the patents shows what the two bars do, and the second half
gives the rates at the bars that msabert uses.
"""

import argparse
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from msabert.patent.claims import charted_claims
from msabert.patent.record import Patent
from msabert.pipeline.search.entries import Weighting, stems_of
from msabert.pipeline.search.matching import ALIKE, WELL, Matcher, Source
from msabert.pipeline.search.session import open_searcher
from msabert.storage.base.dataset import Dataset
from msabert.storage.patents.catalogue import read_catalogue


def elements_of(patent: Patent) -> list[str]:
    return charted_claims(patent.claims)[0].elements[:8]


def rarest(text: str, weighting: Weighting) -> str:
    """Chosen by the folder's counts alone, and not by the matcher's idea of a telling word."""
    words = {word: term for word, term in stems_of(text).items() if word.isalpha()}
    return list(words)[weighting.shares(words.values()).argmin()] if words else ""


def hard_elements(patent: Patent, offered: Sequence[str], weighting: Weighting) -> Iterator[str]:
    own = set(stems_of("\n".join(patent.sections)).values())
    lacked = (word for word in offered if word and stems_of(word)[word] not in own)
    for text, other in zip(elements_of(patent), lacked, strict=False):
        if word := rarest(text, weighting):
            yield re.sub(rf"(?<![^\W_]){word}(?![^\W_])", other, text, flags=re.I)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--patents", type=int, default=120)
    options, random = parser.parse_args(), np.random.default_rng(0)
    searcher = open_searcher(dataset := Dataset.at(options.data))
    catalogue, weighting, rows = read_catalogue(dataset), searcher.ranker.weighting, []
    drawn = catalogue.patents(random.choice(len(catalogue), options.patents, replace=False))
    patents = [p for p in drawn if p.description and p.cpc and charted_claims(p.claims)]
    random.shuffle(patents)
    words = {p.id: [rarest(text, weighting) for text in elements_of(p)] for p in patents}
    matcher = Matcher(searcher)
    for number, patent in enumerate(patents):
        sections, tuning = {code[0] for code in patent.cpc}, number < len(patents) // 2
        strangers = [other for other in patents if sections.isdisjoint(code[0] for code in other.cpc)]
        offered = [word for p in patents if p.cpc[0][0] == patent.cpc[0][0] for word in words[p.id]]
        random.shuffle(offered)
        own, true = Source(Patent(patent.id, description=patent.description)), elements_of(patent)
        cases = {
            "true": (true, own),
            "hard": (list(hard_elements(patent, offered, weighting)), own),
            "stranger": (true, Source(random.choice(strangers))),
        }
        for matcher.alike in (0.4, 0.5, 0.6, 0.7, 0.8) if tuning else (ALIKE,):
            for case, (elements, source) in cases.items():
                for found in matcher.match(elements, source) if elements else ():
                    rows.append((tuning, matcher.alike, case, found.value >= WELL, found.good))
    frame = pd.DataFrame(rows, columns=["tuning", "alike", "case", "close passage", "tick"])
    print(f"{searcher.info.embedding.encoder.slug}, with a bar of {WELL}")
    print("The first half, by the cosine from which two words are alike:")
    print(frame[frame["tuning"]].pivot_table("tick", "alike", "case").round(3).to_string())
    print(f"The second half, at {ALIKE}:")
    test = frame[~frame["tuning"]].groupby("case")[["close passage", "tick"]]
    print(test.mean().round(3).assign(elements=test.size()).to_string())


if __name__ == "__main__":
    main()
