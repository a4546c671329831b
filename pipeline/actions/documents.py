"""The documents to score. What cannot be read stays in the stream, with its reason."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msabert.notices import MsabertError
from msabert.patent.numbers import patent_id, spelling_key
from msabert.patent.record import Skipped
from msabert.pipeline.models.scoring.run_columns import Document, reason
from msabert.pipeline.sources.read import file_documents
from msabert.pipeline.sources.tables.lists import read_numbers
from msabert.settings.scoring import ScoreSettings


def documents_of(
    files: Sequence[str], settings: ScoreSettings, stored: Iterator[Document] | None = None
) -> Iterator[Document]:
    """Reads ahead, so that a lone bad document is refused before any model is loaded."""
    listed = _listed(settings.patents, settings) if settings.patents else ()
    stream: Iterator[Document] = stored or chain(
        listed, file_documents(files, settings.columns, not settings.patents)
    )
    if settings.id:
        stream = iter(_chosen(stream, settings.id))
    first = list(islice(stream, 2))
    if not first:
        raise MsabertError(f"There are no documents in {', '.join(files)}.")
    if len(first) == 1 and isinstance(first[0], Skipped):
        raise MsabertError(f"Cannot score {first[0].document}: {reason(first[0])}")
    return chain(first, stream)


def _listed(path: str, settings: ScoreSettings) -> Iterator[Document]:
    from msabert.pipeline.sources.portal.lookup import fetch_documents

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
