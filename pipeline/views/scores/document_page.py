"""One document explained: each run's answer, and the passages behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msabert.notices import Notice
from msabert.patent.claims_text import CANCELLED, claim_number
from msabert.patent.record import SECTIONS, Patent
from msabert.pipeline.models.scoring.explanation import Ablation, Explanation, Passage, explain, nearest
from msabert.pipeline.models.scoring.run_columns import RunColumns
from msabert.pipeline.models.scoring.scorer import Scored, Scorer
from msabert.pipeline.views.html.listing import patent_link
from msabert.pipeline.views.html.pages import render
from msabert.pipeline.views.scores.cards import (
    ModelCard,
    class_name,
    context,
    sentence,
    shown_columns,
    subject,
)
from msabert.pipeline.views.tables import Cell, Table, cell, row

CLASSES_SHOWN = 8


@dataclass(frozen=True)
class Answer:
    card: ModelCard
    sentence: str
    context: str
    tables: list[Table]


@dataclass(frozen=True)
class Piece:
    text: str
    effect: float = 0.0
    """Zero unless it is highlighted."""
    share: float = 0.0
    anchor: str = ""
    change: str = ""
    """The effect in words, such as "raises it from 54% to 57%"."""
    place: str = ""


@dataclass(frozen=True)
class SectionText:
    name: str
    encoded: list[Piece]
    counted: list[Piece]
    """Beyond the token cap, but read by a blend's TF-IDF model."""
    unread: str


@dataclass(frozen=True)
class Panel:
    name: str
    subject: str
    strongest: list[Piece]
    why_none: str
    sections: list[SectionText]
    neighbours: Table | None


def document_page(
    scorer: Scorer, scored: Scored, cautions: Sequence[Notice], live: bool = False
) -> Iterator[bytes]:
    (patent,) = scored.documents
    assert isinstance(patent, Patent)
    return render(
        "document.html",
        live,
        patent=patent,
        link=patent_link(patent.id),
        answers=answers(scorer, scored),
        panels=panels(scorer, scored),
        cautions=cautions,
    )


def answers(scorer: Scorer, scored: Scored) -> list[Answer]:
    (record,) = scored.table.to_pylist()
    return [
        Answer(
            ModelCard(scored_run),
            sentence(scored_run, record),
            context(scored_run, record),
            _details(scored_run, record),
        )
        for scored_run in scorer.scored_runs
    ]


def panels(scorer: Scorer, scored: Scored) -> list[Panel]:
    """One for each run that reads some of the document."""
    (patent,), found = scored.documents, []
    assert isinstance(patent, Patent)
    for number, scored_run in enumerate(scorer.scored_runs):
        (rows,) = scored.embedded[scored_run.embedding_key]
        if scored_run.model.sections and scored_run.reads(patent, rows):
            spec = embedder.spec if (embedder := scorer.embedder(scored_run)) else None
            ablation = Ablation(scored_run, spec, scored_run.readable(patent), rows, scorer.precision)
            found.append(_panel(scored_run, explain(ablation), f"run{number}"))
    return found


def _panel(scored_run: RunColumns, explanation: Explanation, anchor: str) -> Panel:
    ablation, classes, effects = explanation.ablation, scored_run.target.classes, explanation.effects
    strongest = max(map(abs, effects.values()), default=0)
    marks = {
        passage: Piece(
            ablation.patent.sections[passage.section][passage.start : passage.end],
            effects[passage],
            abs(effects[passage]) / strongest,
            f"{anchor}-{rank}",
            _change(explanation.score, effects[passage], bool(classes)),
            _place(ablation.patent, passage),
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
    why_none = "No one passage changes the score." if effects else "The document is a single passage."
    if scored_run.at_edge(explanation.score):
        why_none = (
            "The score is at the end of the range that the model can give, so no passage moves it."
        )
    return Panel(
        name=scored_run.name,
        subject=subject(
            scored_run, None if explanation.column is None else classes[explanation.column]
        ),
        strongest=list(marks.values()),
        why_none=why_none,
        sections=[
            SectionText(name, pieces(i, 0, encoded), pieces(i, encoded, read), text[read:])
            for i, (name, text, encoded, read) in enumerate(reaches)
            if name not in scored_run.model.unseen
        ],
        neighbours=_neighbours(scored_run, explanation)
        if ablation.spec and not scored_run.run.config.shared
        else None,
    )


def _change(score: float, effect: float, chance: bool) -> str:
    """From the score without the passage to that with it, in enough digits to tell them apart."""
    for digits in range(0 if chance else 2, 6):
        without, own = (
            f"{value:.{digits}{'%' if chance else 'f'}}" for value in (score - effect, score)
        )
        if without != own:
            break
    return f"{'raises' if effect > 0 else 'lowers'} it from {without} to {own}"


def _place(patent: Patent, passage: Passage) -> str:
    """The section, or the claims that the passage covers. A cancelled one has no part in it."""
    numbers, start, number = [], 0, None
    for line in patent.claims.split("\n") if SECTIONS[passage.section] == "claims" else ():
        number = claim_number(line) or number
        covered = line[max(0, passage.start - start) : max(0, passage.end - start)]
        if (
            number
            and any(map(str.isalpha, covered))
            and not CANCELLED.match(line.lstrip("0123456789-–.) "))
        ):
            numbers.append(number)
        start += len(line) + 1
    if not numbers:
        return SECTIONS[passage.section].capitalize()
    first, last = numbers[0], numbers[-1]
    return (
        f"Claim {first}"
        if first == last
        else f"Claims {first} {'and' if len(set(numbers)) == 2 else 'to'} {last}"
    )


def _details(scored_run: RunColumns, record: dict[str, Any]) -> list[Table]:
    chances = {
        name: record[f"{scored_run.prefix}probability_{name}"] or 0
        for name in scored_run.target.classes
    }
    likeliest = sorted(chances.items(), key=lambda pair: -pair[1])[:CLASSES_SHOWN]
    weights = [(section, record[f"{scored_run.prefix}weight_{section}"]) for section in SECTIONS]
    tables = [
        Table(title, headings, [row(k, cell(round(v, 3), v)) for k, v in pairs if v], fill="bar")
        for title, headings, pairs in (
            (
                "Likeliest classes",
                ["class", "chance"],
                [(class_name(scored_run, k), v) for k, v in likeliest],
            ),
            ("Section weights", ["section", "weight"], weights),
        )
    ]
    figures = [row(column.heading, column.cell(record)) for column in shown_columns(scored_run, False)]
    note = "The uncertainty is how much the network's answer varies when parts of it are switched off."
    return [Table("This document", ["column", "value"], figures, note), *(t for t in tables if t.rows)]


def _neighbours(scored_run: RunColumns, explanation: Explanation) -> Table:
    found = nearest(scored_run.run, explanation.vector, explanation.ablation.patent.id)
    rows = [
        row(
            Cell(id, link=patent_link(id, scored_run.synthetic)),
            title,
            class_name(scored_run, label) if scored_run.target.classes else label,
            similarity,
        )
        for id, title, label, _, similarity in found.itertuples(index=False)
    ]
    title = "Patents that this model finds alike, and their real outcomes"
    note = "They are alike for this task alone. This is no prior-art search."
    return Table(title, ["patent", "title", "outcome", "likeness"], rows, note, folded=True)
