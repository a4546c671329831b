"""Gather a data folder's report, write it, and sum it up in Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msabert.notices import MsabertError, Notice, Remedy, collected
from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.standing import Comparison, compare
from msabert.pipeline.models.which_words import METHOD, which_words
from msabert.pipeline.views.html.pages import render
from msabert.pipeline.views.report import curves, overview, results
from msabert.pipeline.views.report import curves as joins
from msabert.pipeline.views.report.curves import Chart, by_year_and_field
from msabert.pipeline.views.report.overview import methods
from msabert.pipeline.views.report.words import word_parts
from msabert.pipeline.views.tables import Table, inert_markdown, markdown_table
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.index.index import folder_state
from msabert.storage.labels.labels import (
    JoinReport,
    LabelInfo,
    has_labels,
    labels_state,
    read_cohort_info,
    read_labels,
)
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.evaluations import list_evaluations
from msabert.storage.runs.records import CONTROLS
from msabert.storage.runs.report import write_report_files
from msabert.storage.runs.runs import Run, open_run, run_folders, runs_state
from msabert.storage.runs.words import WhichWords, read_words, write_words

SYNTHETIC = "These figures come from synthetic data. They say nothing about real patents."
MARK = " The data is synthetic."
NAMED_MODELS = 6


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Table | Sequence[Chart]]
    """Tables, and rows of charts."""
    meaning: str = ""
    notices: Sequence[Notice] = field(default_factory=list)
    synthetic: bool = False
    answer: str = ""
    method: Sequence[Table | Sequence[Chart]] = ()
    """The parts that stand behind a fold."""
    paragraphs: Sequence[str] = ()
    """The methods, for a paper."""


@dataclass(frozen=True)
class Contents:
    name: str
    patents: int
    runs: int
    notices: list[Notice]
    summary: Table
    sections: list[Section]


@dataclass(frozen=True)
class Report:
    page: str
    markdown: str


def build_report(dataset: Dataset) -> Report:
    report = gather_report(dataset, keep=True)
    parts = _filled([report.summary]) + [p for s in report.sections for p in (*s.parts, *s.method)]
    items = [item for part in parts for item in ([part] if isinstance(part, Table) else part)]
    files = {name: content for item in items for name, content in item.files.items()}
    path = write_report_files(dataset, render("report.html", report=report), files)
    return Report(path, _markdown(report.name, path, report.notices, report.summary, report.sections))


def gather_report(dataset: Dataset, keep: bool = False) -> Contents:
    """With `keep`, it stores what took long to find."""
    runs, notices = _readable_runs(dataset)
    comparisons = compare(runs)
    catalogue = read_catalogue(dataset)
    mark = MARK * (dataset.info().synthetic or any(comparison.synthetic for comparison in comparisons))
    summary = overview.summary(comparisons)
    summary = replace(summary, note=summary.note + mark)
    sections = [
        *(_task(each, catalogue, _stem(each, comparisons), keep) for each in comparisons),
        Section("Transfer", _filled([overview.transfer_matrix(comparisons)], mark)),
        Section("Evaluations", _filled([overview.evaluations(list_evaluations(dataset))], mark)),
        _data(dataset, catalogue, mark),
        Section("Runs", _filled([overview.all_runs(runs)], mark)),
    ]
    sections = [section for section in sections if section.parts]
    if dataset.info().synthetic:
        notices.insert(0, Notice(SYNTHETIC))
    if not runs:
        notices.append(
            Notice(
                "No model has been trained here yet.",
                Remedy("Run {command}.", command="train"),
                level="info",
            )
        )
    return Contents(dataset.name, len(catalogue), len(runs), notices, summary, sections)


def report_state(dataset: Dataset) -> object:
    """Changes whenever something that the report shows does."""
    runs = runs_state(run_folders(dataset.runs))
    return runs, folder_state(dataset), labels_state(dataset), repr(list_evaluations(dataset))


def _readable_runs(dataset: Dataset) -> tuple[list[Run], list[Notice]]:
    """One damaged run does not cost the report of the others."""
    runs, notices = [], []
    for folder in run_folders(dataset.runs):
        try:
            run = open_run(folder)
            if run.config.shared:
                raise MsabertError(f"{run.name} was exported without its predictions.")
            run.table("predictions", ["id"]), run.table("patents", ["id"])
            runs.append(run)
        except MsabertError as error:
            notices.append(Notice(f"Left out of this report: {error}"))
    return runs, notices


def _stem(comparison: Comparison, comparisons: Sequence[Comparison]) -> str:
    """A file name for the task, which may be any text."""
    stems = [re.sub(r"[^a-z0-9]+", "-", other.name.lower()).strip("-")[:60] for other in comparisons]
    number = [other.name for other in comparisons].index(comparison.name)
    stem = stems[number]
    return stem if stem and stems.count(stem) == 1 else f"{stem or 'task'}_{number + 1}"


def _task(comparison: Comparison, catalogue: Catalogue, stem: str, keep: bool) -> Section:
    confusions = [
        results.confusion(group, f"{stem}-confusion-{number + 1}.csv", folded=number > 0)
        for number, group in enumerate(comparison.groups[: curves.MOST_GROUPS])
        if comparison.target.classes
    ]
    # These give their own N, which with folds is not that of the test split.
    counted = [
        results.side_by_side(comparison, f"{stem}-comparison.csv"),
        results.gains(comparison, f"{stem}-gains.csv"),
        results.pooled(comparison, f"{stem}-pooled.csv"),
    ]
    parts: list[Table | Sequence[Chart]] = [
        results.results(comparison, f"{stem}-results.csv"),
        *by_year_and_field(comparison, catalogue, stem),
        results.section_weights(comparison, f"{stem}-weights.csv"),
    ]
    method: list[Table | Sequence[Chart]] = [
        [
            curves.learning_curves(comparison, f"{stem}-learning.csv"),
            curves.calibration(comparison, f"{stem}-calibration.csv"),
            curves.coverage(comparison, f"{stem}-coverage.csv"),
        ],
        results.intervals(comparison, f"{stem}-intervals.csv"),
        results.pairs(comparison, f"{stem}-pairs.csv"),
        results.t_tests(comparison, f"{stem}-t-tests.csv"),
        results.blend_members(comparison, f"{stem}-blend.csv"),
        *confusions,
    ]
    notes = {run.metrics.note: None for group in comparison.groups for run in group.runs}
    notices = _verdicts(comparison) + [Notice(note, level="info") for note in notes if note]
    meaning, best = (
        comparison.target.task.meaning,
        min(comparison.groups[0].runs, key=lambda run: not run.metrics.pooled),
    )
    counts = f"N = {best.metrics.test['patents']:,.0f} in the test split.{MARK * comparison.synthetic}"
    words: list[Table | Sequence[Chart]] = []
    if comparison.target.task.column not in CPC_COLUMNS:
        found = _words(catalogue, best, keep)
        words = word_parts(found, best.config.target, stem, MARK * comparison.synthetic)
        notices.append(Notice(found.summary, level="info"))
    return Section(
        comparison.name,
        _filled(counted, MARK * comparison.synthetic) + words + _filled(parts, counts),
        meaning,
        notices,
        comparison.synthetic,
        overview.answer(comparison),
        _filled(method, counts),
        methods(best, any(source.from_tables for source in catalogue.sources)),
    )


def _words(catalogue: Catalogue, run: Run, keep: bool) -> WhichWords:
    dataset = catalogue.dataset
    try:
        key = fingerprint(
            METHOD, runs_state([run.folder]), labels_state(dataset), catalogue.text_hashes
        )
        if not (found := read_words(dataset, key)):
            with collected(private=True):  # The training has warned of the controls already.
                found = which_words(catalogue, read_labels(dataset), run)
            if keep:
                write_words(dataset, key, found)
    except MsabertError as error:
        return WhichWords(effects=[], sections=[], summary=f"No words can be named: {error}")
    return found


def _verdicts(comparison: Comparison) -> list[Notice]:
    best, *others = comparison.groups
    first, *rest = best.headline.sentences(
        best.name + (", the best model on validation," if others else "")
    )
    notices = [Notice(first, None, "success", "info") if best.headline.beats else Notice(first)]
    notices += [Notice(text, level="info") for text in rest]
    controlled = next((g for g in comparison.groups if CONTROLS in g.headline.tested.leads), best)
    if controlled is not best:
        notices.append(
            Notice(f"{controlled.name}: {controlled.headline.sentences('')[1]}", level="info")
        )
    if behind := [group.name for group in others if group.headline.lead and not group.headline.beats]:
        names = " and ".join(f"the model “{name}”" for name in behind)
        names = names if len(behind) <= NAMED_MODELS else f"{len(behind)} other models"
        notices.append(
            Notice(f"Also trained here, and not clearly better than a simple method: {names}.")
        )
    return notices


def _data(dataset: Dataset, catalogue: Catalogue, mark: str) -> Section:
    labels = read_labels(dataset).info if has_labels(dataset) else LabelInfo(tasks=[])
    cohort = info.report if (info := read_cohort_info(dataset)) else JoinReport()
    parts: list[Table | Sequence[Chart]] = [
        joins.left_out(catalogue.left_out),
        joins.steps(cohort, "How the cohort was chosen", "cohort.csv"),
        joins.steps(labels.report, "From patents to labels", "joins.csv"),
        joins.balance(labels.report),
        [joins.grant_rates(labels.report if labels.report.grant_rates else cohort)],
    ]
    return Section("Data", _filled(parts, mark), synthetic=any(task.synthetic for task in labels.tasks))


def _filled(
    parts: Sequence[Table | Sequence[Chart]], remark: str = ""
) -> list[Table | Sequence[Chart]]:
    """Those that show something. Each table's note gets the remark, which so reaches its LaTeX."""
    kept = [
        replace(part, note=f"{remark} {part.note}".strip())
        if isinstance(part, Table)
        else [chart for chart in part if chart.lines]
        for part in parts
    ]
    return [part for part in kept if (part.rows if isinstance(part, Table) else part)]


def _markdown(
    name: str, path: str, notices: list[Notice], summary: Table, sections: list[Section]
) -> str:
    lines = [
        f"# Report on {inert_markdown(name)}",
        *(f"\n**{inert_markdown(n.text)}**" for n in notices),
        "",
    ]
    if summary.rows:
        cells = ([cell.text for cell in row.cells] for row in summary.rows)
        lines += [markdown_table(summary.headings, cells), ""]
    for section in sections:
        if section.meaning:
            text = " ".join([section.meaning, *(str(notice) for notice in section.notices)])
            lines.append(f"- **{inert_markdown(section.title)}**: {inert_markdown(text)}")
    return "\n".join([*lines, "", f"The full report is {inert_markdown(path)}"])
