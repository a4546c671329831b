"""What a data folder holds, as lines."""

from collections.abc import Iterator, Mapping

from rich.filesize import decimal

from msabert.storage.patents.sources import FIELDS
from msabert.storage.upkeep.counts import Built
from msabert.storage.upkeep.status import RunStatus, Status

NAMED, SOURCES = 5, 30
SHORT = {"application_number": "appl.", "filing_date": "filed", "publication_date": "published"}


def status_lines(found: Status) -> Iterator[str]:
    kind = "synthetic patents" if found.synthetic else "patents"
    yield f"{found.data}: {found.patents:,} {kind}; sources: {found.sources:,}"
    yield from (
        f"  {source.name}: {source.patents:,} patents, {decimal(source.bytes)}"
        for source in found.source_list[-SOURCES:]
    )
    if found.sources > SOURCES:
        yield f"  and {found.sources - SOURCES:,} earlier sources (the JSON output lists all)"
    if found.sources_to_fetch_again:
        yield f"{found.sources_to_fetch_again} repaired sources must be fetched again."
    for reason, count in found.dropped.items():
        names = [item.document for item in found.skipped if item.reason == reason]
        more = ", ... (the JSON output lists all)" if len(names) > NAMED else ""
        yield f"  dropped {count:,}, {reason}" + (
            f": {', '.join(names[:NAMED])}{more}" if names else ""
        )

    yield "\nPercent of patents with each field, by publication year and format"
    heads = [SHORT.get(field, field).rjust(4) for field in FIELDS]
    yield f"  year {'format':<12} {'patents':>9} {' '.join(heads)}"
    for fill in found.fill:
        shares = (_percent(fill.fields[f]).rjust(len(h)) for f, h in zip(FIELDS, heads, strict=True))
        yield f"  {fill.year or '?':>4} {fill.format:<12} {fill.patents:>9,} {' '.join(shares)}"

    yield f"\nSplits: {_counts(found.splits) or 'none; run `msabert build-labels`'}"
    if found.tasks:
        yield f"Labelled: {_counts(found.tasks)}"
    yield from (f"  dropped {n:,}, {reason}" for reason, n in found.dropped_from_labels.items())
    yield from _built("Tokens", found.tokens, found.patents, "tokenize")
    yield from _built("Embeddings", found.embeddings, found.patents, "embed")
    yield "\nSearch index:" + ("" if found.index else " none; run `msabert build-index`")
    if index := found.index:
        state = "up to date" if index.current else "behind the folder; run `msabert build-index`"
        yield f"  {index.embeddings}: {index.patents:,} patents, {state}"
    yield "\nRuns:" + ("" if found.runs else " none; run `msabert train`")
    for run in found.runs:
        binary = "average_precision" in run.test
        figure = "auc" if binary else "accuracy" if "accuracy" in run.test else "mse"
        result = f"test {figure} {run.test.get(figure, float('nan')):.3f}, {decimal(run.bytes)}"
        yield f"  {run.name}: {result}" + _due(run)
    parts = (f"{place} {decimal(size)}" for place, size in found.bytes.items() if "." not in place)
    yield f"\nSize: {decimal(sum(found.bytes.values()))} ({', '.join(parts)})"
    if foreign := found.foreign_files:
        more = ", ... (the JSON output lists all)" if len(foreign) > NAMED else ""
        yield f"\nNot msabert's, and left as they are: {', '.join(foreign[:NAMED])}{more}"


def _due(run: RunStatus) -> str:
    if run.forgotten:
        return f"; due for training, as {run.forgotten:,} of its patents were removed"
    return "; its data has changed since" if run.data_changed else ""


def _percent(share: float) -> str:
    """Only all and none show as 100 and 0."""
    return str(round(share * 100) if share in (0, 1) else min(99, max(1, round(share * 100))))


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _built(title: str, sets: list[Built], patents: int, flow: str) -> Iterator[str]:
    yield f"\n{title}:" + ("" if sets else f" none; run `msabert {flow}`")
    for built in sets:
        size = "" if built.bytes is None else f", {decimal(built.bytes)}"
        yield (
            f"  {built.key}: {built.patents:,} of {patents:,} patents{size}"
            + (" (current)" if built.current else "")
        )
