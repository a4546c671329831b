"""Does a word that only one patent has find that patent first, and show the word?

    python -m benchmarks.rare_words DATA [--words 200]

DATA is an indexed folder. The words are counted here, without the index or its stemmer.
"""

import argparse
import re
import time

import numpy as np
import pandas as pd

from msabert.notices import collected
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.actions.search import search
from msabert.pipeline.search.entries import DESCRIPTION_CHARACTERS
from msabert.settings.search import SearchOptions
from msabert.storage.patents.catalogue import read_catalogue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--words", type=int, default=200, help="for each of the two places")
    options, random = parser.parse_args(), np.random.default_rng(0)
    loaded, rows = Loaded(options.data), []
    only: dict[str, tuple[str, bool] | None] = {}
    for _, table in read_catalogue(loaded.dataset).placed_tables():
        for patent in table.select(["id", "title", "abstract", "claims", "description"]).to_pylist():
            id, *front, description = (text or "" for text in patent.values())
            text = "\n".join([*front, description]).lower()
            start = text[: len(text) - max(0, len(description) - DESCRIPTION_CHARACTERS)]
            for word in set(re.findall(r"[^\W_]+", text)):
                only[word] = None if word in only else (id, word in start)
    for early, place in ((True, "early"), (False, f"beyond {DESCRIPTION_CHARACTERS:,} characters")):
        words = sorted(
            word
            for word, found in only.items()
            if found and found[1] == early and re.fullmatch("[a-z]{4,30}", word)
        )
        for word in random.permutation(words)[: options.words].tolist():
            began = time.perf_counter()
            with collected(private=True):
                [result] = search(loaded, SearchOptions(), text=word)
            first, took = result.hits[0], 1000 * (time.perf_counter() - began)
            shown = bool(first.passage and word in first.passage.text.lower())
            if not (shown and first.id == (only[word] or "")[0]):
                print(f"Missed: {word}")
            rows.append((place, first.id == (only[word] or "")[0], shown, took))
    frame = pd.DataFrame(rows, columns=["place", "first", "in the passage", "ms"])
    figures = {"first": "mean", "in the passage": "mean", "ms": "median", "place": "size"}
    print(frame.groupby("place").agg(figures).rename(columns={"place": "words"}).round(3).to_string())


if __name__ == "__main__":
    main()
