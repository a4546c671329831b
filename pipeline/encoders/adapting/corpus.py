"""The text that an encoder is adapted on, or measured on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msabert.patent.record import SECTIONS
from msabert.storage.patents.catalogue import Catalogue

# Patent text has about 1.3 tokens a word, so few passages of this many words lose their end.
WORDS_PER_TOKEN = 0.7


class Text(NamedTuple):
    section: str
    text: str


@dataclass(frozen=True)
class TrainingText:
    patents: list[list[Text]]
    """Each patent's passages, each about as long as one training sequence."""

    @property
    def passages(self) -> list[Text]:
        return [passage for patent in self.patents for passage in patent]

    def spellings(self) -> Counter[str]:
        """How often each run of characters between spaces occurs."""
        counts: Counter[str] = Counter()
        for passage in self.passages:
            counts.update(passage.text.split())
        return counts


def read_corpus(
    catalogue: Catalogue, ids: Iterable[str], section_words: int, tokens: int
) -> TrainingText:
    """The first `section_words` words of every section (0 for all), cut for sequences of `tokens`."""
    size = int(tokens * WORDS_PER_TOKEN)
    patents = {}
    for table in catalogue.tables(["id", *SECTIONS], ids):
        for row in table.to_pylist():
            passages = []
            for section in SECTIONS:
                words = (row[section] or "").split(maxsplit=section_words or -1)[
                    : section_words or None
                ]
                starts = range(0, len(words), size)
                passages += [Text(section, " ".join(words[at : at + size])) for at in starts]
            patents[row["id"]] = passages
    return TrainingText([patents[patent] for patent in sorted(patents)])
