"""The noun phrases of a field's own text. Patents introduce each part with "a", "the" or "said"."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from msabert.notices import warn
from msabert.patent.fields import Field
from msabert.pipeline.encoders.vectors import TextVectors
from msabert.pipeline.encoders.words import STOP_WORDS, Term, stem
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.patents.catalogue import read_catalogue

WEIGHTS = np.array([0.069, 0.544, 0.243, -0.091, 0.030])
"""Of `features`: least squares on the tuning anchors, as `benchmarks.phrases` prints them."""

PATENTS = 1000
"""Read this many of a field's patents that use a term, and as many that do not."""
CHARACTERS = 8000
DESCRIPTIONS, DESCRIPTION_CHARACTERS = 300, 60_000
LONGEST = 3
KEPT = 4000
FEW_PATENTS = 20
"""Among more patents than this, a phrase must occur in two."""
OPENERS = frozenset({"a", "an", "the", "said", "each", "one", "more", "of", "two", "another"})
ORDINALS = frozenset({"first", "second", "third", "fourth", "plurality", "respective", "pair"})
_PATENTESE = """claim claims comprise comprises comprising including includes include configured adapted
    according invention disclosure present embodiment embodiments provided disclosed wherein means"""
BREAKS = STOP_WORDS | frozenset(_PATENTESE.split())
_TOKEN = re.compile(r"[^\W\d_]{1,40}(?:-[^\W\d_]{1,40}){0,3}(?!\w)|\w+|[^\s\w]")
_VERB = re.compile(r".{2,}(?:ed|ing|ly|able|[^su]s)")
_LINK = r",? (and|or) (?:(?:an?|the|said) )?"
_WORDS = r"\b((?:[a-z-]+ ){0,2}[a-z-]+)"
_JOINED_BEFORE, _JOINED_AFTER = re.compile(rf"{_WORDS}{_LINK}\Z"), re.compile(_LINK + _WORDS)
_NEAR_LINK = re.compile(" (?:and|or) ", re.I)
_NO_NOUN = re.compile(r".{2,}(?:[^e]ed|ably|ally|ely|tly)")


Texts = Mapping[str, str] | Mapping[None, str]
"""By patent; a typed text has none."""


@dataclass(frozen=True)
class Phrase:
    text: str
    """Its commonest spelling."""
    patents: int
    example: str | None


def noun_phrases(text: str) -> Iterator[str]:
    """Up to three words that end where the words after an article do, or where a verb may follow."""
    run: list[str] | None = None
    for token in [*_TOKEN.findall(text.lower()), "."]:
        if run == [] and token in ORDINALS:
            continue
        if token in BREAKS or len(token) < 2 or not token.replace("-", "").isalpha():
            yield from _endings(run or [])
            run = [] if token in OPENERS else None
        elif run is not None:
            if run and _VERB.fullmatch(token):
                yield from _endings(run)
                if not token.endswith("ing"):  # A verb or a plural: either way the phrase ends.
                    if token.endswith("s") and (len(run) == 1 or _VERB.fullmatch(run[-1])):
                        yield from _endings([*run, token])
                    run = None
                    continue
            run.append(token)


def field_texts(dataset: Dataset, field: Field, terms: Sequence[Term]) -> dict[str, str]:
    """The start of each drawn patent's title, abstract and claims. The draw is fixed by their ids."""
    patterns = [term.pattern(plural=True) for term in terms] + [term.pattern() for term in terms]
    drawn: dict[bool, list[tuple[str, str, str]]] = {False: [], True: []}
    for table in read_catalogue(dataset).tables(["id", "title", "abstract", "claims", "cpc"]):
        for row in table.to_pylist():
            if field.holds(row["cpc"] or []):
                text = ".\n".join(row[part] or "" for part in ("title", "abstract", "claims"))
                text = text[:CHARACTERS]
                heap = drawn[any(pattern.search(text) for pattern in patterns)]
                push = heapq.heappush if len(heap) < PATENTS else heapq.heappushpop
                push(heap, (fingerprint(row["id"]), row["id"], text))
    return {patent: text for _, patent, text in sorted(drawn[True]) + sorted(drawn[False])}


def descriptions(dataset: Dataset, field: Field, ids: Iterable[str]) -> dict[str, str]:
    """Of the first of these patents, the text that shows how they use their words."""
    chosen, found, described = list(islice(ids, PATENTS)), {}, 0
    if not chosen:
        return {}
    catalogue = read_catalogue(dataset)
    for start in range(0, len(chosen), DESCRIPTIONS):
        for patent in catalogue.patents(chosen[start : start + DESCRIPTIONS]):
            text = patent.description or ".\n".join(patent.sections[:3])
            found[patent.id] = text[:DESCRIPTION_CHARACTERS]
            described += bool(patent.description)
        if 2 * described >= DESCRIPTIONS:
            break
    if 2 * described < len(found):
        warn(f"Most patents in {field} have no description here, so there is less to go on.")
    return found


def count_phrases(texts: Texts) -> list[Phrase]:
    """The most used first. Phrases with the same stems are one."""
    spellings: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    users: dict[tuple[str, ...], dict[str | None, None]] = defaultdict(dict)
    for patent, text in texts.items():
        for phrase in dict.fromkeys(noun_phrases(text)):
            spellings[stems(phrase)][phrase] += 1
            users[stems(phrase)][patent] = None
    found = (
        Phrase(spellings[key].most_common(1)[0][0], len(patents), next(iter(patents)))
        for key, patents in users.items()
        if len(patents) > (len(texts) > FEW_PATENTS)
    )
    return sorted(found, key=lambda phrase: (-phrase.patents, phrase.text))


def joined(texts: Iterable[str], term: Term) -> Counter[tuple[str, ...]]:
    """By stems, the texts that join a phrase to the term with "or", less those that do with "and".

    "A fan or blower" names one part twice; "a fan and a heater" names two.
    """
    name = f"(?:{term.pattern(plural=True).pattern}|{term.pattern().pattern})"
    anywhere = re.compile(name, re.IGNORECASE)
    votes: Counter[tuple[str, ...]] = Counter()
    for text in texts:
        found = set()
        for use in anywhere.finditer(text):
            if not _NEAR_LINK.search(text, max(0, use.start() - 10), use.end() + 6):
                continue
            if before := _JOINED_BEFORE.search(text[max(0, use.start() - 120) : use.start()].lower()):
                words = before[1].split()
                found |= {(" ".join(words[n:]), before[2]) for n in range(len(words))}
            if after := _JOINED_AFTER.match(text[use.end() : use.end() + 120].lower()):
                words = after[2].split()
                found |= {(" ".join(words[: n + 1]), after[1]) for n in range(len(words))}
        for key, link in {(stems(phrase), link) for phrase, link in found}:
            votes[key] += 1 if link == "or" else -1
    return votes


def likely(phrases: Iterable[Phrase], term: Term) -> list[Phrase]:
    """Those worth encoding: the ones with a word that starts like the term's, then the most used."""
    starts = {word[:4] for word in stems(term.text)}
    ordered = sorted(phrases, key=lambda phrase: starts.isdisjoint(w[:4] for w in stems(phrase.text)))
    return ordered[:KEPT]


def _endings(run: list[str]) -> Iterator[str]:
    if run and not _NO_NOUN.fullmatch(run[-1]):
        yield from (" ".join(run[-length:]) for length in range(1, min(LONGEST, len(run)) + 1))


@lru_cache(maxsize=2**17)
def stems(phrase: str) -> tuple[str, ...]:
    words = re.findall(r"\w+", phrase.lower())
    return tuple(map(stem, [word for word in words if word not in STOP_WORDS] or words))


def features(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """(phrases, 5): 1, the cosine, "the same stems", "some stems swapped for others", and the length.

    An encoder finds "inlet valve" and "outlet valve" alike for their shared word; experts do not.
    """
    own, rows = set(stems(term)), []
    for phrase, cosine in zip(phrases, vectors(phrases) @ vectors([term])[0], strict=True):
        other = set(stems(phrase))
        swapped = bool(own & other and own - other and other - own)
        rows.append((1, cosine, own == other, swapped, min(len(phrase.split()), 4)))
    return np.array(rows, float)


def closeness(vectors: TextVectors, term: str, phrases: Sequence[str]) -> np.ndarray:
    """About 0 for unrelated phrases, 0.5 for broader or narrower ones, and 0.75 for synonyms."""
    return features(vectors, term, phrases) @ WEIGHTS if phrases else np.zeros(0)
