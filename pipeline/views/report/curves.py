"""How one task's model behaves: learning curves, calibration, and results by year and field."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from msabert.pipeline.labels.cpc import main_subclass
from msabert.pipeline.models.metrics.figures import BINS, NAMES, coverage_curve, reliability
from msabert.pipeline.models.metrics.predictions import as_measured, with_groups
from msabert.pipeline.models.metrics.verdicts import patent_scores
from msabert.pipeline.models.standing import Comparison, Group
from msabert.pipeline.views.html.charts import Chart, Line
from msabert.pipeline.views.tables import Table, row
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.records import Target

UNKNOWN = "unknown"
NOTE = (
    "For {}, the best model on validation. Without a filing date, the year is that of publication. A "
    "figure is left out where the patents are too few to judge."
)

MOST_GROUPS = 6
COVERAGES = np.linspace(0.05, 1, 39)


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
