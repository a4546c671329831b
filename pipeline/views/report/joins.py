"""The join report: where patents were left out, the class balance, and grant rates by year."""

from collections.abc import Mapping

from msabert.pipeline.views.html.charts import Chart, Line
from msabert.pipeline.views.tables import Table, row
from msabert.storage.labels.labels import SPLITS, JoinReport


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
        rows.append(row(entry.task, *counts, entry.shares, entry.mean, entry.deviation))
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
