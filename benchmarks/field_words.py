"""Do `synonyms` give a word's sense in its field? Twenty model-labelled words, beside meaning alone.

    python -m benchmarks.field_words DATA

DATA holds the week's applications. A word passes if its first five hold a right synonym, and no
wrong one. A phrase counts as its last word.
"""

import csv
import sys
from pathlib import Path

from msabert.patent.fields import Field
from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.encoders.words import Term
from msabert.pipeline.lexicon.phrases import descriptions, field_texts
from msabert.pipeline.lexicon.suggestions import Usage, suggest
from msabert.settings.embedding import SMALL_ENCODER
from msabert.storage.base.dataset import Dataset


def holds(phrases: list[str], listed: str) -> bool:
    return any(f" {phrase}".endswith(f" {word}") for phrase in phrases for word in listed.split("|"))


def main() -> None:
    dataset, vectors = Dataset.at(sys.argv[1]), TextVectors.load(SMALL_ENCODER)
    rows = list(csv.DictReader(Path(__file__).with_suffix(".csv").read_text().splitlines()))
    passed = {"use and meaning": 0, "meaning alone": 0}
    for row in rows:
        term, field = Term(row["word"]), Field(row["cpc"])
        texts = field_texts(dataset, field, [term])
        for name, usage in zip(passed, (Usage(descriptions(dataset, field, texts)), None), strict=True):
            words = [found.word for found in suggest(vectors, term, texts, [], 5, usage)]
            passed[name] += (good := holds(words, row["right"]) and not holds(words, row["wrong"]))
            print(f"{term} in {field}, by {name}: {', '.join(words)}{' (fails)' * (not good)}")
    print(*(f"By {name}: {count} of {len(rows)}" for name, count in passed.items()), sep="\n")


if __name__ == "__main__":
    main()
