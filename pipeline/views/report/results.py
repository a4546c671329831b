"""The tables that compare the models of one task."""

from dataclasses import replace
from itertools import combinations

import pandas as pd

from msabert.patent.record import SECTIONS
from msabert.pipeline.models.metrics.figures import NAMES, headline, t_test
from msabert.pipeline.models.metrics.figures import section_weights as section_weights_of
from msabert.pipeline.models.metrics.verdicts import CONTROLS, verdict
from msabert.pipeline.models.standing import Comparison, Group, Standing
from msabert.pipeline.views.html.listing import named_code
from msabert.pipeline.views.metrics import folds_note, mean_cell, metrics_of, scale_note
from msabert.pipeline.views.tables import Cell, Table, cell, row
from msabert.settings.training import THESIS_MODELS
from msabert.storage.runs.records import PLAIN_WORDS, Lead, RunConfig

MARK = "thesis, other data"
NOTE = (
    "The thesis's figures are accuracies, or for quality the MSE. They come from other patents, "
    "and from the split that also chose "
    "its epoch: they are context, not a comparison."
)

# By task and whether the CPC section is an input; a figure for each of THESIS_MODELS.
_ACCURACY = {
    ("cpc-section", False): [(0.698, 0.014), (0.731, 0.003), (0.692, 0.012), (0.725, 0.010)],
    ("acceptance", False): [(0.604, 0.006), (0.614, 0.012), (0.601, 0.008), (0.606, 0.009)],
    ("acceptance", True): [(0.569, 0.025), (0.571, 0.005), (0.611, 0.010), (0.617, 0.019)],
}
# By the body's task and the new task: accuracy, or for quality the mean squared error.
_TRANSFER = {
    ("acceptance", "acceptance"): [0.630, 0.621, 0.604, 0.662],
    ("acceptance", "cpc-section"): [0.259, 0.525, 0.288, 0.643],
    ("cpc-section", "acceptance"): [0.676, 0.673, 0.622, 0.674],
    ("cpc-section", "cpc-section"): [0.699, 0.738, 0.670, 0.728],
    ("acceptance", "quality"): [0.124, 0.157, 0.111, 0.023],
    ("cpc-section", "quality"): [0.988, 0.890, 0.690, 0.289],
}
SECTION_WEIGHTS = {
    "acceptance": (0.304, 0.268, 0.146, 0.281),
    "cpc-section": (0.323, 0.093, 0.375, 0.208),
}

LONG = 10
INTERVAL = ["95% low", "95% high"]
LEAD = ["lead", *INTERVAL]
PAIRED = (
    "The lead is paired, patent by patent, averaged over the seeds, and positive where the model is "
    "better. The 95% intervals count the patents of one invention together."
)
MATRIX_CLASSES = 12
CONFUSIONS_LISTED = 20


def results(comparison: Comparison, file: str) -> Table:
    groups, main = comparison.groups, comparison.metric
    metrics = metrics_of(result for group in groups for result in group.results)
    cited = any(published(group.config) for group in groups)
    entries = [(group.name, group.results, group) for group in groups]
    rows = []
    for name, seeds, group in [*entries, *((k, [v], None) for k, v in comparison.baselines.items())]:
        cells = [mean_cell([result.test for result in seeds], metric) for metric in metrics]
        cells.append(mean_cell([result.validation for result in seeds], main))
        if cited:
            cells.append(thesis_cell(group) if group else Cell())
        rows.append(row(name, len(seeds) if group else "baseline", *cells, baseline=not group))
    headings = ["model", "seeds", *map(NAMES.__getitem__, metrics), f"validation {NAMES[main]}"]
    first = groups[0].runs[0].metrics
    embeddings = {group.embedding for group in groups}
    note = (f"Embeddings: {groups[0].embedding}. " if len(embeddings) == 1 else "") + (
        f"Trained on {first.train_patents:,} patents and tested on {first.test['patents']:,.0f}. "
        "Mean ± standard deviation over seeds; models in the order of their validation figure. "
        f"{scale_note(comparison.target)} {NOTE if cited else ''}"
    )
    return Table(
        "Test results", headings + ([heading(main)] if cited else []), rows, note, file, sortable=True
    )


def thesis_cell(group: Group) -> Cell:
    figures = published(group.config)
    return cell(figures[0], deviation=figures[1]) if figures else Cell()


def intervals(comparison: Comparison, file: str) -> Table:
    rows = []
    for group in comparison.groups:
        own = _numbers(group.scores.interval() if group.scores else None)
        if comparison.metric == "mse":
            own = [None if value is None else -value for value in (own[0], own[2], own[1])]
        rows.append(row(group.name, *own, *_numbers(group.standing.lead), group.standing.verdict))
    headings = ["model", NAMES[comparison.metric], "its 95% low", "its 95% high", *LEAD, "verdict"]
    return Table("Against the strongest baseline", headings, rows, PAIRED, file)


def side_by_side(comparison: Comparison, file: str) -> Table:
    """The best model on validation beside the controls and TF-IDF, pooled if it has folds."""
    group, rows = comparison.groups[0], []
    tested, controls = group.headline.tested, ", ".join(c.name for c in group.config.controls)
    metrics = list(dict.fromkeys([headline(comparison.target, tested.test), comparison.metric]))
    both = " with controls" * bool(controls)
    names = {CONTROLS: "Controls", PLAIN_WORDS: "TF-IDF", "tf-idf": f"TF-IDF{both}"}
    for key, name in names.items():
        if result := tested.baselines.get(key):
            figures = map(result.test.get, metrics)
            rows.append(row(name, *figures, *_numbers(tested.leads.get(key)), baseline=True))
    own = names.get(group.config.model, group.config.model + both)
    rows.append(row(own, *map(tested.test.get, metrics), *_numbers(None)))
    notes = [
        f"Predicting {comparison.target.task.name}, "
        f"on {tested.test['patents']:,.0f} {group.headline.patents}.",
        f"The controls are {controls}." * bool(controls),
        f"The lead is that of the last row, in {NAMES[comparison.metric]}, and is positive where that "
        "row is better. Its interval is paired, and clustered by invention.",
        scale_note(comparison.target),
        *[folds_note(run) for run in group.runs if run.metrics.pooled][:1],
    ]
    headings = ["model", *map(NAMES.__getitem__, metrics), "model's lead", *INTERVAL]
    return Table("Controls, TF-IDF and model", headings, rows, " ".join(filter(None, notes)), file)


def gains(comparison: Comparison, file: str) -> Table:
    rows, metric = [], comparison.metric
    for group in comparison.groups:
        names = ", ".join(control.name for control in group.config.controls)
        pooled = [("all, out of fold", run.metrics.pooled) for run in group.runs if run.metrics.pooled]
        for patents, tested in [*pooled[:1], ("test", group.standing.tested)]:
            if gain := tested.leads.get(CONTROLS):
                figures = (tested.baselines[CONTROLS].test[metric], tested.test[metric])
                rows.append(
                    row(
                        group.name,
                        names,
                        patents,
                        int(tested.test["patents"]),
                        *figures,
                        *_numbers(gain),
                    )
                )
    figures_of = [f"{NAMES[metric]}, controls", f"{NAMES[metric]}, with text"]
    headings = ["model", "controls", "patents", "N", *figures_of, "gain", *INTERVAL]
    return Table(
        "What the text adds to the controls", headings, rows, PAIRED.replace("lead", "gain"), file
    )


def pooled(comparison: Comparison, file: str) -> Table:
    rows, metric, notes = [], comparison.metric, dict[str, None]()
    for group in comparison.groups:
        for run in group.runs:
            if (tested := run.metrics.pooled) and metric in tested.test:
                standing = Standing(tested, comparison.target)
                figures = (tested.test[metric], tested.baselines[standing.strongest].test[metric])
                count, notes = int(tested.test["patents"]), notes | {folds_note(run): None}
                names = run.name, group.name, run.config.seed
                rows.append(row(*names, count, *figures, *_numbers(standing.lead), standing.verdict))
    headings = ["run", "model", "seed", "N", NAMES[metric], "strongest baseline", *LEAD, "verdict"]
    note = " ".join(["Each patent is scored by a model and baselines that did not see it.", *notes])
    return Table("Pooled over the folds", headings, rows, note, file, unprinted=1)


def pairs(comparison: Comparison, file: str) -> Table:
    rows = []
    groups = {group.name: group for group in comparison.groups + comparison.transfers}.values()
    for first, second in combinations(groups, 2):
        if first.scores and second.scores:
            lead = (first.scores - second.scores).interval()
            rows.append(row(first.name, second.name, *_numbers(lead), verdict(lead, "it")))
    note = f"{PAIRED} They are not corrected for the number of pairs."
    headings = ["model", "against", *LEAD, "verdict"]
    return Table(
        "Model against model", headings, rows, note, file, sortable=True, folded=len(rows) > LONG
    )


def _numbers(lead: Lead | None) -> list[float | None]:
    return [lead.lead, lead.low, lead.high] if lead else [None] * 3


def t_tests(comparison: Comparison, file: str) -> Table:
    rows = []
    summaries = [(group.name, group.summary(comparison.metric)) for group in comparison.groups]
    for (name, first), (other, second) in combinations(summaries, 2):
        if test := t_test(first, second):
            difference = first.mean - second.mean
            rows.append(row(name, other, difference, *test))
    return Table(
        "Pairwise t-tests over seeds",
        [
            "model",
            "against",
            f"difference in {NAMES[comparison.metric]}",
            "t",
            "degrees of freedom",
            "p",
        ],
        rows,
        "Student's two-sided test with pooled variance, not corrected for the number of pairs. "
        "It weighs the luck of the seed, and not that of the sample of patents.",
        file,
        sortable=True,
        folded=len(rows) > LONG,
    )


def blend_members(comparison: Comparison, file: str) -> Table:
    rows, metric = [], comparison.metric
    for group in comparison.groups:
        for member in group.runs[0].metrics.members:
            seeds = [r.metrics.members[member] for r in group.runs if member in r.metrics.members]
            test = mean_cell([result.test for result in seeds], metric)
            rows.append(row(group.name, member, test, mean_cell([r.validation for r in seeds], metric)))
    headings = ["blend", "member", NAMES[metric], f"validation {NAMES[metric]}"]
    return Table("Each member of a blend, alone", headings, rows, file=file, folded=True)


def section_weights(comparison: Comparison, file: str) -> Table:
    rows = []
    for group in comparison.groups:
        if group.runs[0].metrics.section_weights:
            found = [
                section_weights_of(run.table("predictions").query("split == 'test'"))
                for run in group.runs
            ]
            counts = {section: count for section, (_, count) in found[0].items()}
            seeds = [{name: mean for name, (mean, count) in seed.items() if count} for seed in found]
            means = [mean_cell(seeds, section) for section in SECTIONS]
            cells = (
                Cell("not in the data") if m.value is None else replace(m, share=m.value) for m in means
            )
            rows += [
                row(group.name, *cells),
                row("test patents with it", *counts.values(), baseline=True),
            ]
    if rows and (weights := SECTION_WEIGHTS.get(comparison.target.task.name)):
        rows.append(row(f"msabert ({MARK})", *(cell(w, w) for w in weights), baseline=True))
    note = "A section's mean share in the document vector, among the test patents that have it."
    return Table(
        "Section weights", ["model", *SECTIONS], rows, note, file, folded=len(rows) > LONG, fill="bar"
    )


def confusion(group: Group, file: str, folded: bool) -> Table:
    """The matrix, or with many classes the commonest mistakes."""
    frame = group.predictions[0]
    truth, predicted = frame["label"].astype(str), frame["prediction"].astype(str)
    classes = list(dict.fromkeys([*map(str, group.config.target.classes), *truth]))
    note = f"Test patents of {group.name} with seed {group.config.seed}, the best on validation."
    if len(classes) > MATRIX_CLASSES:
        mistakes = pd.concat([truth, predicted], axis=1)[truth != predicted].value_counts()
        rows = [row(*pair, int(count)) for pair, count in mistakes.head(CONFUSIONS_LISTED).items()]
        headings = ["label", "predicted", "patents"]
        return Table(f"Commonest confusions: {group.name}", headings, rows, note, file, folded=folded)
    by_section = group.config.target.task.column == "cpc_section"
    matrix = pd.crosstab(truth, predicted).reindex(index=classes, columns=classes, fill_value=0)
    rows = [
        row(
            named_code(label) if by_section else label,
            *(cell(count, count / max(sum(counts), 1)) for count in counts),
        )
        for label, counts in zip(classes, matrix.to_numpy().tolist(), strict=True)
    ]
    headings = ["label ↓ predicted →", *classes]
    return Table(f"Confusion matrix: {group.name}", headings, rows, note, file, folded=folded)


def published(config: RunConfig) -> tuple[float, float | None] | None:
    """The thesis's mean and deviation for this task and architecture, if it has them."""
    if config.model not in THESIS_MODELS or config.recipe.blend or config.controls:
        return None
    column = THESIS_MODELS.index(config.model)
    if config.source_task:
        single = _TRANSFER.get((config.source_task, config.task))
        return (single[column], None) if single else None
    repeated = _ACCURACY.get((config.task, config.recipe.cpc_input))
    return repeated[column] if repeated else None


def heading(metric: str) -> str:
    return MARK + (" (accuracy)" if metric == "auc" else "")
