"""Pairs of texts that should get close vectors. No outcome is needed to find them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from msabert.errors import MsabertError
from msabert.patent.numbers import patent_id
from msabert.pipeline.documents.columns.columns import find, listing
from msabert.pipeline.documents.tables.table_reader import open_table
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.patents.patents import SECTIONS

CHARACTERS_PER_TOKEN = 8
OWN_SHARE = 0.5
"""How often a partner is another section of the same patent, where there is a choice."""
_CITING = ("citing", "citing id", "query", "patent id", "id")
_CITED = ("cited", "cited id", "citation patent id")


@dataclass(frozen=True)
class Example:
    id: str
    front: str
    """The title and the abstract."""
    others: tuple[str, ...]
    """The starts of the claims and of the description."""
    codes: tuple[str, ...]

    @property
    def groups(self) -> list[str]:
        return [code.partition("/")[0] for code in self.codes if len(code) > 4]


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    """The anchors, then their partners in the same order."""
    owners: list[Example]


def read_examples(catalogue: Catalogue, ids: Iterable[str], tokens: int) -> list[Example]:
    examples, size = [], tokens * CHARACTERS_PER_TOKEN
    for table in catalogue.tables(["id", "cpc", *SECTIONS], ids):
        for row in table.to_pylist():
            title, abstract, *rest = ((row[name] or "")[:size] for name in SECTIONS)
            texts = [f"{title}. {abstract}".strip(". "), *rest] if any(rest) else [abstract, title]
            front, *others = [text for text in texts if text] or [""]
            codes = tuple(code for code in row["cpc"] or () if code[0] != "Y")
            examples.append(Example(row["id"], front, tuple(others), codes))
    return sorted(examples, key=lambda example: example.id)


def read_citations(path: str, ids: set[str]) -> list[tuple[str, str]]:
    """The citations between these patents."""
    found, columns = set(), ("", "")
    with open_table(path) as table:
        for row in table.rows():
            if not columns[0]:
                columns = _column(path, row.cells, _CITING), _column(path, row.cells, _CITED)
            typed = ((row.cells.get(column) or "").strip() for column in columns)
            citing, cited = (text if text in ids else patent_id(text) or "" for text in typed)
            if citing != cited and {citing, cited} <= ids:
                found.add((citing, cited))
    if not found:
        raise MsabertError(f"{path} has no citation between two training patents. Leave it out.")
    return sorted(found)


class Pairs:
    def __init__(self, examples: Sequence[Example], citations: Sequence[tuple[str, str]]) -> None:
        by_id = {example.id: example for example in examples}
        self._cited: dict[str, list[Example]] = defaultdict(list)
        self._by_group: dict[str, list[Example]] = defaultdict(list)
        for citing, cited in citations:
            self._cited[citing].append(by_id[cited])
            self._cited[cited].append(by_id[citing])
        for example in examples:
            for group in dict.fromkeys(example.groups):
                self._by_group[group].append(example)
        self.anchors = [example for example in examples if example.others or self._related(example)]

    def batches(self, size: int, seed: int) -> Iterator[Batch]:
        """Epoch after epoch. Every batch is full."""
        size = min(size, len(self.anchors))
        for epoch in count():
            rng = np.random.default_rng([seed, 0, epoch])
            order = [self.anchors[n] for n in rng.permutation(len(self.anchors))]
            for start in range(0, len(order) - size + 1, size):
                anchors = order[start : start + size]
                texts, owners = zip(*(self._partner(anchor, rng) for anchor in anchors), strict=True)
                yield Batch([*(anchor.front for anchor in anchors), *texts], [*anchors, *owners])

    def _related(self, example: Example) -> list[Example]:
        """Its citations, or else all patents of its first CPC group that has another."""
        groups = (self._by_group[group] for group in example.groups)
        return self._cited.get(example.id) or next((found for found in groups if len(found) > 1), [])

    def _partner(self, anchor: Example, rng: np.random.Generator) -> tuple[str, Example]:
        related = self._related(anchor)
        if anchor.others and (not related or rng.random() < OWN_SHARE):
            return anchor.others[rng.integers(len(anchor.others))], anchor
        at = int(rng.integers(len(related)))
        other = related[at - (related[at] is anchor)]
        texts = (other.front, *other.others)
        return texts[rng.integers(len(texts))], other


def _column(path: str, names: Iterable[str], wanted: Sequence[str]) -> str:
    if found := next(filter(None, (find(choice, names) for choice in wanted)), None):
        return found
    raise MsabertError(f"{path} needs the columns citing and cited. It has {listing(names)}.")
