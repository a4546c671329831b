"""The pages of `score --explain`: one document explained, or a portfolio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from msabert.pipeline.html.pages import render
from msabert.pipeline.html.tables import Cell, Table, cell, figure, row
from msabert.pipeline.scoring.ablation import Ablation
from msabert.pipeline.scoring.explanation import Explanation, explain, nearest
from msabert.pipeline.scoring.run_columns import RunColumns
from msabert.pipeline.scoring.scorer import Scored, Scorer
from msabert.pipeline.scoring.views import NAMING, ModelCard, rows_of, shown_columns
from msabert.storage.patents import SECTIONS, Patent

CLASSES_SHOWN = 8


@dataclass(frozen=True)
class Piece:
    text: str
    effect: float = 0.0
    """Zero unless it is highlighted."""
    share: float = 0.0
    anchor: str = ""


@dataclass(frozen=True)
class SectionText:
    name: str
    encoded: list[Piece]
    counted: list[Piece]
    """Beyond the token cap, but read by a blend's TF-IDF model."""
    unread: str


@dataclass(frozen=True)
class Panel:
    card: ModelCard
    figures: list[tuple[str, str]]
    tables: list[Table]
    subject: str
    score: str
    strongest: list[Piece]
    sections: list[SectionText]
    neighbours: Table


def document_page(scorer: Scorer, scored: Scored) -> Iterator[bytes]:
    (patent,), (record,) = scored.documents, scored.table.to_pylist()
    assert isinstance(patent, Patent)
    panels = []
    for number, head in enumerate(scorer.heads):
        (rows,) = scored.embedded[head.reading]
        if any(map(len, rows.parts)):
            explanation = explain(
                Ablation(head, scorer.embedder(head).spec, head.readable(patent), rows)
            )
            panels.append(_panel(head, record, explanation, f"run{number}"))
    return render("document.html", record=record, panels=panels, cautions=scorer.cautions.sentences())


def portfolio_page(
    scorer: Scorer, tables: Iterable[pa.Table], total: int, unscored: int
) -> Iterator[bytes]:
    heads = scorer.heads
    groups = [shown_columns(head, weights=len(heads) == 1) for head in heads]
    columns = [*NAMING, *chain.from_iterable(groups)]
    return render(
        "portfolio.html",
        cards=[ModelCard(head) for head in heads],
        spans=[("", len(NAMING)), *((h.name, len(g)) for h, g in zip(heads, groups, strict=True))],
        columns=columns,
        rows=rows_of(tables, columns),
        total=total,
        unscored=unscored,
        cautions=scorer.cautions.sentences(),
    )


def _panel(head: RunColumns, record: dict[str, Any], explanation: Explanation, anchor: str) -> Panel:
    ablation, classes = explanation.ablation, head.target.classes
    strongest = max(map(abs, explanation.effects.values()), default=0)
    marks = {
        passage: Piece(
            ablation.patent.sections[passage.section][passage.start : passage.end],
            explanation.effects[passage],
            abs(explanation.effects[passage]) / strongest,
            f"{anchor}-{rank}",
        )
        for rank, passage in enumerate(explanation.highlights)
    }

    def pieces(section: int, start: int, stop: int) -> list[Piece]:
        text, found = ablation.patent.sections[section], []
        for passage in sorted(p for p in marks if p.section == section and start <= p.start < stop):
            found += [Piece(text[start : passage.start]), marks[passage]]
            start = passage.end
        return [piece for piece in [*found, Piece(text[start:stop])] if piece.text]

    reaches = zip(SECTIONS, ablation.patent.sections, ablation.encoded, ablation.read, strict=True)
    column = explanation.column
    return Panel(
        card=ModelCard(head),
        figures=[(c.cell(record).text, c.heading) for c in shown_columns(head, weights=False)],
        tables=[table for table in _breakdown(head, record) if table.rows],
        subject="the predicted value" if column is None else f"the probability of {classes[column]}",
        score=figure(explanation.score),
        strongest=list(marks.values()),
        sections=[
            SectionText(name, pieces(i, 0, encoded), pieces(i, encoded, read), text[read:])
            for i, (name, text, encoded, read) in enumerate(reaches)
            if name not in head.model.unseen
        ],
        neighbours=_neighbours(head, explanation),
    )


def _breakdown(head: RunColumns, record: dict[str, Any]) -> list[Table]:
    chances = {str(name): record[f"{head.prefix}probability_{name}"] for name in head.target.classes}
    likeliest = sorted(chances.items(), key=lambda pair: -pair[1])[:CLASSES_SHOWN]
    weights = [(section, record[f"{head.prefix}weight_{section}"]) for section in SECTIONS]
    return [
        Table(
            title,
            headings,
            [row(name, cell(round(v, 3), v)) for name, v in pairs if v is not None],
            fill="bar",
        )
        for title, headings, pairs in (
            ("Likeliest classes", ["class", "probability"], likeliest),
            ("Section weights", ["section", "weight"], weights),
        )
    ]


def _neighbours(head: RunColumns, explanation: Explanation) -> Table:
    found = nearest(head.run, explanation.vector, explanation.ablation.patent.id)
    rows = [
        row(id, title, Cell(str(label)) if head.target.classes else label, split, similarity)
        for id, title, label, split, similarity in found.itertuples(index=False)
    ]
    note = (
        "By the cosine of the model's document vectors: alike for this task. It is no prior-art search."
    )
    return Table(
        "Nearest labelled patents", ["id", "title", "label", "split", "similarity"], rows, note
    )
