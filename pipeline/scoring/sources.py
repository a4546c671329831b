"""The documents to score. What cannot be read stays in the stream, with its reason."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from msabert.errors import MsabertError
from msabert.pipeline.documents.columns import Choices
from msabert.pipeline.documents.files import file_name
from msabert.pipeline.documents.lists import read_numbers
from msabert.pipeline.documents.read import file_groups, read_together
from msabert.pipeline.scoring.table import Document, reason
from msabert.settings.scoring import ScoreSettings
from msabert.storage.patents import Skipped


def documents_of(
    files: Sequence[str], settings: ScoreSettings, columns: Choices | None = None
) -> Iterator[Document]:
    """Reads ahead, so that a lone bad document is refused before any model is loaded."""
    listed = _listed(settings.patents, settings.text, columns) if settings.patents else ()
    groups = file_groups(files, columns or {})
    alone = len(groups) == 1 and not settings.patents
    stream = chain(listed, *(_read(group, alone) for group in groups))
    first = list(islice(stream, 2))
    if not first:
        raise MsabertError(f"There are no documents in {', '.join(files)}.")
    if len(first) == 1 and isinstance(first[0], Skipped):
        raise MsabertError(f"Cannot score {first[0].document}: {reason(first[0])}")
    return chain(first, stream)


def _listed(path: str, text: str, columns: Choices | None) -> Iterator[Document]:
    from msabert.pipeline.portal.lookup import fetch_documents

    numbers = read_numbers(path, columns)
    if numbers.ids:
        yield from fetch_documents(numbers.ids, text)
    yield from numbers.skipped


def _read(group: dict[str, Choices], alone: bool) -> Iterator[Document]:
    started = False
    try:
        for document in read_together(group):
            started = True
            yield document
    except MsabertError as error:
        if alone and not started:
            raise
        yield Skipped(
            document=" and ".join(map(file_name, group)), reason="unreadable file", detail=str(error)
        )
