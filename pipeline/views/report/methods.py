"""A paragraph of methods for a paper, from a run's own settings and counts."""

from importlib.metadata import version

from msabert.pipeline.models.metrics.figures import NAMES
from msabert.pipeline.models.metrics.verdicts import full_name
from msabert.pipeline.views.metrics import folds_note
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
