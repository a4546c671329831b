"""A report's charts: learning curves, calibration, results by field, and the join."""

import io
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.models.metrics.figures import (
    BINS,
    NAMES,
    as_measured,
    coverage_curve,
    reliability,
    with_groups,
)
from msabert.pipeline.models.metrics.verdicts import patent_scores
from msabert.pipeline.models.standing import Comparison, Group
from msabert.pipeline.views.tables import Plain, Table, cell, row
from msabert.storage.base.scores import csv_bytes
from msabert.storage.labels.labels import SPLITS, JoinReport
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.records import Target
from msabert.terminal import one_line

COLOURS = ("#1f77b4", "#e67814", "#2a8a57", "#b0397c", "#6b55b5", "#8c6d31", "#17a2b8", "#555555")
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#9aa4b1",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "msabert",
    "text.parse_math": False,
}
_LEGEND_WIDTH = 44
_DRAWING = threading.Lock()  # matplotlib has one set of settings for all threads.

UNKNOWN = "unknown"
NOTE = (
    "For {}, the best model on validation. Without a filing date, the year is that of publication. A "
    "figure is left out where the patents are too few to judge."
)

MOST_GROUPS = 6
COVERAGES = np.linspace(0.05, 1, 39)


@dataclass(frozen=True)
class Line:
    name: str
    """Lines with one name share a colour and a legend entry."""
    x: Sequence[Any]
    """Numbers, or the names of categories, which no line joins."""
    y: Sequence[float]
    seed: int | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    x_label: str
    y_label: str
    lines: Sequence[Line] = field(hash=False)
    file: str = ""
    diagonal: bool = False
    cutoff: float | None = None
    """Shade everything to the right of this."""

    def records(self) -> Iterator[list[Plain]]:
        seeds = any(line.seed is not None for line in self.lines)
        yield ["line", self.x_label, self.y_label, *(["seed"] if seeds else [])]
        for line in self.lines:
            for x, y in zip(line.x, line.y, strict=True):
                yield [line.name, x, y, *([line.seed] if seeds else [])]

    @cached_property
    def files(self) -> dict[str, bytes]:
        return {self.file: csv_bytes(self.records()), f"{self.file[:-4]}.svg": self.svg}

    @cached_property
    def svg(self) -> bytes:
        return _svg(self)

    def draw(self, axes: Any) -> None:
        names = list(dict.fromkeys(line.name for line in self.lines))
        handles = {}
        if self.diagonal:
            ends = [pick(x for line in self.lines for x in line.x) for pick in (min, max)]
            axes.plot(ends, ends, color="#9aa4b1", linestyle="--", linewidth=1)
        named = sorted({x for line in self.lines for x in line.x if isinstance(x, str)})
        if named:
            axes.xaxis.update_units(named)
        for line in self.lines:
            colour = COLOURS[names.index(line.name) % len(COLOURS)]
            marker = "o" if len(line.x) <= 15 else None
            (handles[line.name],) = axes.plot(
                line.x,
                line.y,
                color=colour,
                linewidth=1.4 * (not named),
                marker=marker,
                markersize=3 + 3 * bool(named),
                alpha=0.9,
            )
        if self.cutoff is not None and (right := axes.get_xlim()[1]) > self.cutoff:
            axes.axvspan(self.cutoff, right, color="#e9ecf1", zorder=0)
            axes.set_xlim(right=right)
        if all(isinstance(x, int) for line in self.lines for x in line.x):
            axes.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=7)
        axes.ticklabel_format(useOffset=False, axis="y" if named else "both")
        axes.set(xlabel=self.x_label, ylabel=self.y_label)
        axes.grid(color="#e9ecf1")
        labels = [printable(name) for name in handles]
        below = {"loc": "upper left", "bbox_to_anchor": (0, -0.16)}
        axes.legend(handles.values(), labels, fontsize=8, frameon=False, **below)


@lru_cache(maxsize=256)
def _svg(chart: Chart) -> bytes:
    """Every training writes the report again, and most of its charts are then the same."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with _DRAWING, rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(4.2, 3.2))
        chart.draw(figure.add_axes((0.15, 0.14, 0.82, 0.83)))
        unsaid = dict.fromkeys(["Creator", "Date", "Type"])
        figure.savefig(svg, format="svg", metadata=unsaid, bbox_inches="tight")
    return svg.getvalue()


def printable(name: str) -> str:
    text = one_line(name)
    half = _LEGEND_WIDTH // 2
    return text if len(text) <= _LEGEND_WIDTH else f"{text[:half]}…{text[-half:]}"


def learning_curves(comparison: Comparison, file: str) -> Chart:
    lines = [
        Line(
            group.name,
            [e.epoch for e in history],
            [e.validation_loss for e in history],
            run.config.seed,
        )
        for group in comparison.groups[:MOST_GROUPS]
        for run in group.runs
        if (history := run.metrics.history)
    ]
    note = f"A line for each seed.{_limit(comparison)}"
    return Chart("Learning curves", note, "epoch", "validation loss", lines, file)


def calibration(comparison: Comparison, file: str) -> Chart:
    lines = []
    for group in comparison.groups[:MOST_GROUPS]:
        frame = pd.concat(group.predictions, ignore_index=True)
        if comparison.target.classes:
            bins = reliability(*_answers(group))[["confidence", "accuracy"]]
        else:
            tenths = frame["prediction"].rank(method="first").sub(1) * BINS // len(frame)
            bins = frame.groupby(tenths)[["prediction", "label"]].mean()
        lines.append(Line(group.name, bins.iloc[:, 0].tolist(), bins.iloc[:, 1].tolist()))
    axes = (
        ("confidence", "accuracy") if comparison.target.classes else ("mean prediction", "mean label")
    )
    note = (
        f"Test patents in ten bins, seeds pooled. On the dashed line the two agree.{_limit(comparison)}"
    )
    return Chart("Calibration", note, *axes, lines, file, diagonal=True)


def coverage(comparison: Comparison, file: str) -> Chart:
    lines = []
    for group in comparison.groups[:MOST_GROUPS] if comparison.target.classes else ():
        curve = coverage_curve(*_answers(group))
        points = curve.iloc[np.unique(curve["coverage"].searchsorted(COVERAGES))]
        lines.append(Line(group.name, points["coverage"].tolist(), points["accuracy"].tolist()))
    note = f"Answering only the most confident test patents; seeds pooled.{_limit(comparison)}"
    return Chart("Accuracy against coverage", note, "share answered", "accuracy", lines, file)


def _answers(group: Group) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.concat(group.predictions)
    return frame["confidence"].to_numpy(), (frame["prediction"] == frame["label"]).to_numpy(bool)


def _limit(comparison: Comparison) -> str:
    return (
        f" The {MOST_GROUPS} best models on validation." if len(comparison.groups) > MOST_GROUPS else ""
    )


def by_year_and_field(
    comparison: Comparison, catalogue: Catalogue, stem: str
) -> Iterator[Table | Sequence[Chart]]:
    group, target = comparison.groups[0], comparison.target
    run, standing, metric = group.runs[0], group.standing, NAMES[target.metric]
    columns = {
        "model": (group.predictions[0], None),
        standing.rival: (group.predictions[0], standing.strongest),
    }
    if run.config.folds:
        table = with_groups(run, run.table("out_of_fold").dropna(subset="label"))
        columns["out of fold"] = as_measured(table, target, run.metrics.calibration.prior_shift), None
    facts = _facts(catalogue, pd.concat([frame for frame, _ in columns.values()]).index.unique())
    charts, note = [], NOTE.format(group.name)
    for kind, values in facts.items():
        if (values == UNKNOWN).all() or (kind == "field" and target.task.column == "cpc_section"):
            continue
        results = {
            name: {
                key: (len(part), _figure(part, target, baseline)) for key, part in frame.groupby(values)
            }
            for name, (frame, baseline) in columns.items()
        }
        rows = []
        for key in sorted(values.unique()):
            model, rival, *folds = (result.get(key, (0, None)) for result in results.values())
            rows.append(row(key, *model, rival[1], *(value for pair in folds for value in pair)))
        headings = [kind, "N, test", f"{metric}, model", f"{metric}, {standing.rival}"]
        headings += ["N, out of fold", f"{metric}, out of fold"] if run.config.folds else []
        title, file = f"Results by {kind}", f"{stem}-by-{kind.split()[-1]}"
        yield Table(title, headings, rows, note, f"{file}.csv", folded=len(rows) > 12)
        lines = [line for name, result in results.items() if (line := _line(name, result, kind)).x]
        charts.append(
            Chart(title, "The table has the counts.", kind, metric, lines, f"{file}-chart.csv")
        )
    yield charts


def _line(name: str, results: dict[str, tuple[int, float | None]], kind: str) -> Line:
    known = {key: value for key, (_, value) in results.items() if value is not None and key != UNKNOWN}
    return Line(name, [key if kind == "field" else int(key) for key in known], list(known.values()))


def _figure(frame: pd.DataFrame, target: Target, baseline: str | None) -> float | None:
    scores = patent_scores([frame], target, baseline)
    return None if not scores or (found := scores.interval()).too_few else abs(found.lead)


def _facts(catalogue: Catalogue, ids: pd.Index) -> pd.DataFrame:
    positions = catalogue.find(ids)
    table = catalogue.table(["filing_date", "publication_date", "cpc"], positions[positions >= 0])
    years = pc.year(pc.coalesce(table[0], table[1])).cast("string").to_pylist()
    fields = [(main_subclass(codes or ()) or "")[:1] or None for codes in table["cpc"].to_pylist()]
    frame = pd.DataFrame(
        {"filing year": years, "field": fields}, ids[np.flatnonzero(positions >= 0)], dtype=object
    )
    return frame.reindex(ids).fillna(UNKNOWN)


def left_out(reasons: Mapping[str, int]) -> Table:
    rows = [row(reason, count) for reason, count in sorted(reasons.items(), key=lambda pair: -pair[1])]
    return Table("Documents left out when reading", ["reason", "documents"], rows, file="left-out.csv")


def steps(report: JoinReport, title: str, file: str) -> Table:
    rows = [
        row(join.source, step.name, step.kept, sum(step.left.values()) or None, step.reasons)
        for join in report.joins
        for step in join.steps
    ]
    notes = " ".join(note.rstrip(".") + "." for join in report.joins for note in join.notes)
    return Table(title, ["source", "step", "kept", "left", "why"], rows, notes, file)


def balance(report: JoinReport) -> Table:
    rows = []
    for entry in report.balance:
        counts = [entry.labelled.get(split, 0) for split in SPLITS]
        # Without a thousands separator, as the label may be a year.
        mean = replace(shown := cell(entry.mean), text=shown.text.replace(",", ""))
        rows.append(row(entry.task, *counts, entry.shares, mean, entry.deviation))
    headings = ["task", *SPLITS, "classes", "mean", "deviation"]
    return Table("Labelled patents and class balance", headings, rows, file="balance.csv")


def grant_rates(report: JoinReport) -> Chart:
    years = [rate.year for rate in report.grant_rates]
    lines = [
        Line(office.upper(), years, [getattr(rate, office) for rate in report.grant_rates])
        for office in ("uspto", "epo", "jpo")
        if years
    ]
    note = "The share of triadic families with a grant. Recent filings are still pending."
    if report.last_year is not None:
        note += f" Years after {report.last_year}, shaded, get no acceptance label."
    cutoff = None if report.last_year is None else report.last_year + 0.5
    title = "Grant rate by office and filing year"
    return Chart(title, note, "filing year", "share granted", lines, "grant-rates.csv", cutoff=cutoff)
