"""The score table: a row for every document, scored or not."""

from collections.abc import Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.pipeline.models.familiarity import UNLIKE
from msabert.pipeline.scoring.run_columns import RunColumns
from msabert.storage.embeddings.embeddings import DocumentRows
from msabert.storage.patents.patents import Patent, Skipped

Document = Patent | Skipped
Embedded = Mapping[str, Sequence[DocumentRows]]
"""By each run's `embedding_key`, the rows of every `Patent` among some documents."""


def score_table(
    scored_runs: Sequence[RunColumns],
    documents: Sequence[Document],
    embedded: Embedded,
    min_confidence: float = 0,
) -> pa.Table:
    patents = [document for document in documents if isinstance(document, Patent)]
    numbers = iter(range(len(patents)))
    places = pa.array([next(numbers) if isinstance(d, Patent) else None for d in documents], pa.int64())
    ids, titles, sources, reasons = (
        pa.array([_description(document)[column] for document in documents], pa.string())
        for column in range(4)
    )
    # Where only some runs turn a text away, it has the others' scores, and the cautions say so.
    unlike = [all(run.objection(patent) for run in scored_runs) for patent in patents]
    reasons = pc.coalesce(
        reasons, pa.array([UNLIKE if u else None for u in unlike], pa.string()).take(places)
    )
    columns = {"id": ids, "title": titles}
    for scored_run in scored_runs:
        scores = scored_run.columns(patents, embedded[scored_run.embedding_key], min_confidence)
        columns |= {name: values.take(places) for name, values in scores.items()}
    return pa.table(columns | {"source": sources, "reason": reasons})


def to_frame(tables: Sequence[pa.Table]) -> pd.DataFrame:
    """Classes that are whole numbers stay so beside a missing prediction."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return pa.concat_tables(tables).to_pandas(types_mapper=nullable.get)


def reason(document: Skipped) -> str:
    return f"{document.reason}: {document.detail}" if document.detail else document.reason


def _description(document: Document) -> list[str | None]:
    if isinstance(document, Skipped):
        texts = [document.document, "", "", reason(document)]
    else:
        texts = [document.id, document.title, document.source, ""]
    # A file name that is not UTF-8 reaches Python with surrogates, which Arrow refuses.
    return [text.encode(errors="replace").decode() or None for text in texts]
