"""Scoring. What cannot be read stays in the stream of documents, with its reason."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from msabert.notices import MsabertError, say, warn
from msabert.patent.numbers import patent_id, spelling_key
from msabert.patent.record import Document, Skipped
from msabert.pipeline.actions.loaded import Loaded
from msabert.pipeline.sources.read import file_documents
from msabert.pipeline.sources.tables.lists import read_numbers
from msabert.settings.scoring import ScoreSettings
from msabert.storage.base.dataset import Dataset
from msabert.storage.labels.labels import has_labels, read_labels
from msabert.storage.patents.catalogue import read_catalogue

if TYPE_CHECKING:
    from msabert.pipeline.models.scoring.scorer import Scored, Scorer

Scoring = tuple["Scorer", Iterator["Scored"]]
"""The runs that score, and the documents with their scores, a batch at a time."""


def score(
    loaded: Loaded, documents: Iterable[Document], min_confidence: float = 0, tasks: Sequence[str] = ()
) -> Scoring:
    """The columns of the first document decide which runs fit the input."""
    from msabert.pipeline.models.scoring.best_runs import columns_of

    first = list(islice(rest := iter(documents), 1))
    scorer = _scorer(loaded, [column for each in first for column in columns_of(each)], tasks)
    return scorer, _counted(scorer.score(chain(first, rest), min_confidence))


def score_files(loaded: Loaded, files: Sequence[str], settings: ScoreSettings) -> Scoring:
    loaded.require_runs()
    listed = _listed(settings.patents, settings) if settings.patents else ()
    documents = chain(listed, file_documents(files, settings.columns, not settings.patents))
    return score(
        loaded, _checked(documents, files, settings.id), settings.min_confidence, settings.task
    )


def score_folder(loaded: Loaded, folder: Dataset, settings: ScoreSettings) -> Scoring:
    """From its stored embeddings, and with the controls that its labels have."""
    from msabert.pipeline.labels.build import refresh_labels
    from msabert.pipeline.models.scoring.best_runs import CODES

    refresh_labels(folder)
    stored = read_labels(folder).frame if has_labels(folder) else ()
    scorer = _scorer(loaded, [CODES, *(name.removeprefix("user_") for name in stored)], settings.task)
    patents = _checked(
        scorer.folder_patents(read_catalogue(folder).require()), [str(folder)], settings.id
    )
    return scorer, _counted(scorer.score(patents, settings.min_confidence))


def only_scored(batches: Iterable["Scored"]) -> "Scored":
    """For a single document, which must have a score."""
    [scored] = batches
    if isinstance(skipped := scored.documents[0], Skipped):
        raise MsabertError(f"This cannot be scored: {skipped.explanation}.")
    return scored


def _scorer(loaded: Loaded, columns: Sequence[str], tasks: Sequence[str]) -> "Scorer":
    scorer = loaded.scorer(columns, tasks)
    for each in () if loaded.named_runs else scorer.scored_runs:
        say(f"{each.run.config.task}: the best run for this input is {each.run.name}.")
    return scorer


def _counted(batches: Iterable["Scored"]) -> Iterator["Scored"]:
    unscored, total = Counter[str](), 0
    for batch in batches:
        total += len(batch.documents)
        unscored.update(each.reason for each in batch.documents if isinstance(each, Skipped))
        yield batch
    for reason, count in unscored.items() if unscored.total() < total else ():
        warn(f"{count:,} not scored: {reason}. The table names each.")


def _checked(
    documents: Iterator[Document], files: Sequence[str], ids: Sequence[str]
) -> Iterator[Document]:
    """Reads ahead, so that a lone bad document is refused before any model is loaded."""
    documents = iter(_chosen(documents, ids)) if ids else documents
    first = list(islice(documents, 2))
    if not first:
        raise MsabertError(f"There are no documents in {', '.join(files)}.")
    if len(first) == 1 and isinstance(first[0], Skipped):
        raise MsabertError(f"Cannot score {first[0].document}: {first[0].explanation}")
    return chain(first, documents)


def _listed(path: str, settings: ScoreSettings) -> Iterator[Document]:
    from msabert.pipeline.sources.portal.collect import fetch_documents

    numbers = read_numbers(path, settings.columns)
    if numbers.ids:
        yield from fetch_documents(numbers.ids, settings.text)
    yield from numbers.skipped


def _chosen(documents: Iterable[Document], ids: Sequence[str]) -> list[Document]:
    """A patent's number may be spelled in any of the usual ways."""
    spellings = {id: {spelling_key(id.strip()), patent_id(id)} for id in ids}
    wanted, found, example = set().union(*spellings.values()), [], ""
    for document in documents:
        name = document.document if isinstance(document, Skipped) else document.id
        example = example or name
        if spelling_key(name) in wanted:
            found.append((spelling_key(name), document))
    for id, names in spellings.items():
        if names.isdisjoint(name for name, _ in found):
            raise MsabertError(f"No document has the id {id}. The input's first id is {example}.")
    return [document for _, document in found]
