"""What spans all tasks in a report: its tables, and a paragraph of methods."""

from collections.abc import Sequence
from importlib.metadata import version

from msabert.pipeline.models.metrics.figures import NAMES, headline
from msabert.pipeline.models.metrics.verdicts import full_name
from msabert.pipeline.models.standing import Comparison, Group, Standing
from msabert.pipeline.views.metrics import folds_note, mean_cell, metrics_of, result_row
from msabert.pipeline.views.report import results as thesis
from msabert.pipeline.views.report.results import LEAD, thesis_cell
from msabert.pipeline.views.tables import Cell, Table, cell, row
from msabert.storage.runs.evaluations import Evaluation
from msabert.storage.runs.runs import Run

SPLITS = {
    "random": "at random",
    "time": "by filing date, with the earliest for training and the latest for testing",
    "own": "as a column of the data gave it",
}
MEMBERS = {
    "controls": "a penalised regression on the controls",
    "network": "the network `{}`",
    "kernel": "a kernel ridge regression on the sections' mean vectors",
    "words": "a ridge regression on TF-IDF",
}
SOURCES = {
    "network": "Krant (2023), University of Groningen, for MSABERT",
    "auc": "DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, for the AUC's interval",
    "us_": "PatentsView and the USPTO, for the outcomes",
    "acceptance": "Dernis and Khan (2004), OECD STI Paper 2004/2, for the triadic families",
    "quality_index": "Squicciarini, Dernis and Criscuolo (2013), OECD STI Paper 2013/3, for quality",
}


def summary(comparisons: Sequence[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        group = comparison.groups[0]
        tested = (standing := group.headline).tested
        baseline = tested.baselines[standing.strongest]
        metric = headline(comparison.target, baseline.test)
        task = comparison.name + (" (synthetic)" if comparison.synthetic else "")
        figures = [tested.test[metric], baseline.test[metric], *_lead(standing, metric)]
        count, seeds = int(tested.test["patents"]), len(group.runs) if standing is group.standing else 1
        rows.append(row(task, group.name, NAMES[metric], *figures, count, standing.verdict, seeds))
    headings = [
        "task",
        "model",
        "metric",
        "test",
        "strongest baseline",
        *LEAD,
        "test patents",
        "verdict",
        "seeds",
    ]
    note = (
        "For each task, the model that did best on the validation split, as the mean of its seeds. The "
        "interval is that of its lead on the test patents. With folds, those are all that were "
        "scored out of fold. A baseline is a simple method that the model should beat."
    )
    return Table("Summary", headings, rows, note, "summary.csv")


def answer(comparison: Comparison) -> str:
    """The best model's test figure, in everyday words."""
    test = (standing := comparison.groups[0].headline).tested.test
    metric = headline(comparison.target, test)
    start = f"On {test['patents']:,.0f} {standing.patents}, the model"
    if metric == "auc":
        low, high = comparison.target.classes
        return (
            f"{start} ranks a “{high}” above a “{low}” in {test[metric]:.0%} of pairs. Chance is 50%."
        )
    if metric == "accuracy":
        return f"{start} is right for {test[metric]:.0%}."
    if metric == "r2" and test[metric] > 0:
        return f"{start} explains {test[metric]:.0%} of the variance."
    return f"{start} explains none of the variance."


def _lead(standing: Standing, metric: str) -> list[float | None]:
    """That in R² follows from that in the MSE, with the labels' variance taken as known."""
    lead, test = standing.lead, standing.tested.test
    scale = test["mse"] / (1 - test["r2"]) if metric == "r2" and test["r2"] < 1 else 1
    return [
        None if v is None else v / scale
        for v in ((lead.lead, lead.low, lead.high) if lead else [None] * 3)
    ]


def transfer_matrix(comparisons: Sequence[Comparison]) -> Table:
    targets = [comparison for comparison in comparisons if comparison.transfers]
    found = [{_body(g): g for g in c.transfers} for c in targets]
    cited = [any(thesis.published(group.config) for group in c.transfers) for c in targets]
    headings = ["body trained on", "model"]
    baselines: list[Cell] = []
    for comparison, cite in zip(targets, cited, strict=True):
        headings += [f"→ {comparison.name} ({NAMES[comparison.metric]})", f"{comparison.name}: verdict"]
        headings += [
            f"{comparison.name}: {thesis.MARK}{' (accuracy)' if comparison.metric == 'auc' else ''}"
        ] * cite
        standing = comparison.transfers[0].standing
        baselines += [
            cell(standing.tested.baselines[standing.strongest].test[comparison.metric]),
            Cell(),
        ]
        baselines += [Cell()] if cite else []
    rows = []
    for body in sorted({body for groups in found for body in groups}):
        cells = []
        for comparison, groups, cite in zip(targets, found, cited, strict=True):
            cells += _transfer_cells(comparison, groups.get(body))[: 2 + cite]
        rows.append(row(*body, *cells))
    if rows:
        rows.append(row("", "strongest baseline", *baselines, baseline=True))
    note = (
        "Test figures of one linear layer on a frozen body; a lower MSE is better. "
        f"Each verdict is against the strongest baseline. {thesis.NOTE if any(cited) else ''}"
    )
    return Table("Transfer matrix", headings, rows, note, "transfer.csv")


def _body(group: Group) -> tuple[str, str]:
    task = str(group.config.source_task)
    before, _, after = group.name.rpartition(f"-from-{task}")
    return task, before + after


def _transfer_cells(comparison: Comparison, group: Group | None) -> list[Cell]:
    if group is None:
        return [Cell()] * 3
    mean = mean_cell([result.test for result in group.results], comparison.metric)
    return [mean, Cell(group.standing.verdict), thesis_cell(group)]


def evaluations(found: Sequence[Evaluation]) -> Table:
    metrics, rows = metrics_of(found), []
    for item in found:
        names = [item.task, f"{item.on}, {item.test['patents']:,.0f} patents"]
        lead = Standing(item, item.target) if item.target else None
        verdict = lead.sentences("It")[0] if lead else "no interval is stored: evaluate it again"
        rows.append(result_row([item.run.rpartition("/")[2], *names, verdict], item, metrics))
        for name, baseline in item.baselines.items():
            rows.append(result_row([name, *names, "baseline"], baseline, metrics, baseline=True))
    headings = ["run", "task", "on", "verdict", *map(NAMES.__getitem__, metrics)]
    note = "What msabert evaluate measured on this folder's patents."
    return Table("Evaluations", headings, rows, note, "evaluations.csv")


def all_runs(runs: Sequence[Run]) -> Table:
    metrics = metrics_of(run.metrics for run in runs)
    rows = [
        row(
            run.name,
            run.config.task,
            run.config.label,
            run.config.seed,
            *map(run.metrics.test.get, metrics),
        )
        for run in runs
    ]
    headings = ["run", "task", "model", "seed", *map(NAMES.__getitem__, metrics)]
    title = f"Test figures of every run ({len(runs)})"
    return Table(title, headings, rows, file="runs.csv", sortable=True, folded=True, unprinted=1)


def methods(run: Run, from_tables: bool) -> list[str]:
    """`from_tables` says that PatentsView gave the text."""
    config, metrics, spec = run.config, run.metrics, run.config.embedding
    counts = metrics.train_patents, metrics.validation["patents"], metrics.test["patents"]
    controls = ", ".join(control.name for control in config.controls)
    members = [name for name in metrics.calibration.weights if name != "controls" or controls]
    parts = [MEMBERS[name].format(config.model).replace("`", "") for name in members if name in MEMBERS]
    read = [name for name, share in metrics.sections.items() if share and members != ["controls"]]
    tested = "the test split"
    if metrics.pooled:
        tested = f"{metrics.pooled.test['patents']:,.0f} patents, pooled over {config.folds} folds,"
    text = [
        f"We predicted {config.task} for {sum(counts):,.0f} "
        f"{'synthetic ' if config.synthetic else ''}patents "
        f"with msabert {version('msabert')} (seed {config.seed}).",
        config.target.task.meaning,
        f"The patents were split {SPLITS.get(metrics.split, '')}".rstrip()
        + " into {:,.0f} for training, {:,.0f} for validation and {:,.0f} for testing.".format(*counts),
        (f"The text was the {', '.join(read)}." if read else ""),
    ]
    if spec:
        kind = "token table" if spec.is_table else "frozen encoder"
        reach = (
            f"the first {spec.max_tokens:,} tokens of each section" if spec.max_tokens else "all of it"
        )
        text.append(
            f"The {kind} {spec.encoder.slug} (revision {spec.encoder.revision[:8]}) embedded {reach}."
        )
    text += [
        (f"The controls were {controls}." if controls else ""),
        f"The model was {'a weighted sum of ' if len(parts) > 1 else ''}{'; '.join(parts)}.",
        "Penalties, weights and any number of epochs were chosen on the validation split.",
        f"We report the {NAMES[config.target.metric]} on {tested} beside these baselines: "
        f"{', '.join(full_name(name, metrics) for name in metrics.baselines)}.",
        "The 95% intervals are of paired differences, and treat the fitted models as fixed.",
        (
            "They are clustered by invention: by family, application or equal text."
            if metrics.split
            else ""
        ),
        folds_note(run) * bool(config.folds),
        metrics.note or "",
    ]
    used = (*members, config.target.metric, config.target.task.column)
    sources = [source for key, source in SOURCES.items() if any(name.startswith(key) for name in used)]
    sources += ["PatentsView (CC BY 4.0), for the text"] if from_tables else []
    sources += (
        [f"the makers of {spec.encoder.slug.partition('-table-')[0]}, for the encoder"] if spec else []
    )
    return [
        " ".join(filter(None, text)),
        *([f"Sources to cite: {'; '.join(sources)}."] if sources else []),
    ]
