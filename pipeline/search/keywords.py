"""Search for typed words: rare ones come first, quoted ones must occur, and each hit shows where."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from msabert.notices import MsabertError, warn
from msabert.pipeline.search.entries import Entry, folded, slots_of, spelled, stems_of
from msabert.pipeline.search.passages import passage_with, phrase_pattern
from msabert.pipeline.search.searcher import Hit, Scope, Searcher

SHORT = 10
"""A short query has up to this many words that can be searched for."""
RARE_SHARE, RARE_COUNTS = 0.002, (3, 100)
"""A word is rare if up to this share of the searched patents have it, within these counts.
At 2%, titles as queries found fewer of their citations among the tuning queries of `prior_art`."""
MOST_QUOTED = 2000
"""This many patents with all the quoted words are ranked, and read for the phrases."""
_QUOTES = re.compile(r'(?<!\w)["“„]([^"“”„]+)["”“]')


def by_keywords(searcher: Searcher, entry: Entry, scope: Scope, top: int) -> list[Hit]:
    text = entry.patent.abstract
    words = stems_of(text)
    quoted = [phrase for phrase in _QUOTES.findall(text) if any(map(str.isalnum, phrase))]
    if len(words) > SHORT and not quoted:
        return searcher.closest(entry, scope, top)
    bonus, absent = rare_words(searcher, words, scope) if len(words) <= SHORT else ({}, [])
    if quoted:
        hits = list(islice(_with_phrases(searcher, entry, scope, quoted, bonus, top), top))
        if not hits:
            wanted = " and ".join(f"“{phrase[:80]}”" for phrase in quoted[:5])
            raise MsabertError(
                f"No searched patent has {wanted}. Without quotes, close ones are listed."
            )
    else:
        rows = searcher.candidates(entry, scope, top, list(bonus))
        hits = list(islice(searcher.ranked(entry, scope, rows, top, bonus), top))
    idf = searcher.ranker.weighting.idf[slots_of(words.values())]
    weights, phrase = dict(zip(words, idf.tolist(), strict=True)), quoted and phrase_pattern(quoted[0])
    hits = [
        replace(hit, passage=passage_with(patent, weights, phrase or None))
        for hit, patent in zip(hits, searcher.texts(hits), strict=True)
    ]
    if absent and len(absent) == len(words):
        warn(f"No word matches: no searched patent has {_listed(absent)}. The hits are only guesses.")
    elif absent:
        warn(f"No searched patent has {_listed(absent)}.")
    elif not words and not quoted:
        warn("No word matches: the words are too short or too common. Put them in quotes.")
    return hits


def rare_words(
    searcher: Searcher, words: dict[str, str], scope: Scope, widely: bool = False
) -> tuple[dict[int, float], list[str]]:
    """By id key, the weight of a patent's rare words, which outweighs any score. Also the absent words.

    `words` gives their stems. A lone word has no other to give way to, so it is looked for
    `widely`, and its very spelling counts too.
    """
    few = int(np.clip(RARE_SHARE * scope.size, *RARE_COUNTS))
    limit = RARE_COUNTS[1] if widely or len(words) == 1 else few
    stems = list(dict.fromkeys(words.values()))
    counts = searcher.ranker.weighting.shares(stems) * scope.size
    tokens = {stem: limit for stem, count in zip(stems, counts, strict=True) if count <= 2 * limit}
    if len(words) == 1 and searcher.info.has_text:
        tokens |= dict.fromkeys(map(spelled, words), few)
    bonus: dict[int, float] = defaultdict(float)
    absent = []
    for token, most in tokens.items():
        keys = searcher.index.having([token], scope.filter, most + 1).tolist()
        absent += [word for word, stem in words.items() if stem == token and not keys]
        for key in keys if len(keys) <= most else ():
            bonus[key] += 2 + float(np.log(most / len(keys)))
    return bonus, absent


def _with_phrases(
    searcher: Searcher,
    entry: Entry,
    scope: Scope,
    quoted: Sequence[str],
    bonus: dict[int, float],
    top: int,
) -> Iterator[Hit]:
    index, words = searcher.index, stems_of(" ".join(quoted))
    if words:
        tokens = list(map(spelled, words) if searcher.info.has_text else words.values())
        keys = index.having(tokens, scope.filter, MOST_QUOTED)
        rows = index.take(np.sort(index.places(np.setdiff1d(keys, scope.family))))
        more = len(keys) == MOST_QUOTED
        if more:  # The closest patents may be among the others.
            rows = searcher.candidates(entry, scope, top, keys.tolist())
    else:
        rows = searcher.candidates(entry, scope, MOST_QUOTED)
        more = scope.size > MOST_QUOTED
    patterns, hits = (
        list(map(phrase_pattern, quoted)),
        searcher.ranked(entry, scope, rows, 2 * top, bonus),
    )
    while batch := list(islice(hits, 2 * top)):
        for hit, patent in zip(batch, searcher.texts(batch), strict=True):
            text = folded("\n".join(patent.sections))
            if all(pattern.search(text) for pattern in patterns):
                yield hit
    if more:
        warn(f"Only {len(rows):,} patents were read for the quoted words. Others may have them too.")


def _listed(words: Sequence[str]) -> str:
    return " or ".join(f"“{word}”" for word in words)
