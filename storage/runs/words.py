"""`which-words/`: the words that go with each outcome, kept so that the next report is quick."""

from msabert.notices import DamagedError
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.records import Record, Stored

PLACE = "which-words"


class Effect(Record):
    label: str
    """The class whose probability it changes. Empty for a regression."""
    term: str
    effect: float
    margin: float
    """Half of its 95% interval."""
    patents: int
    example: str
    """The id of a patent."""


class WhichWords(Stored):
    effects: list[Effect]
    """By class, the best evidence first."""
    sections: list[str]
    summary: str


def read_words(dataset: Dataset, key: str) -> WhichWords | None:
    try:
        return (dataset.root / PLACE).read_record(f"{key}.json", WhichWords)
    except DamagedError:
        return None


def write_words(dataset: Dataset, key: str, words: WhichWords) -> None:
    (dataset.root / PLACE).write_record(f"{key}.json", words)
