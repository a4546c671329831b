"""A run as a folder to hand over: it scores, and holds nothing of a single patent."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, Remedy, say
from msabert.pipeline.encoders.encoder_files import FILES, POOLING_FILES, encoder_folder
from msabert.pipeline.models.data.problem import current_data, encoded, labelled
from msabert.pipeline.models.members.kernel import Kernel, without_patents
from msabert.pipeline.models.metrics.figures import NAMES, figure, measure
from msabert.pipeline.models.parts.familiarity import FAMILIARITY
from msabert.pipeline.models.parts.sections import LEAST_GROUP
from msabert.pipeline.models.scoring.run_columns import RunColumns, load_run_columns
from msabert.pipeline.models.standing import Standing
from msabert.pipeline.models.training.recording import predict_stored
from msabert.pipeline.views.scores.cards import ModelCard
from msabert.pipeline.views.tables import inert_markdown, markdown_table
from msabert.storage.base.folder import PARTIAL, Folder
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import read_labels
from msabert.storage.migrations import keeps_rare_parts
from msabert.storage.patents.catalogue import read_catalogue
from msabert.storage.runs.adapted_encoders import read_adaptation
from msabert.storage.runs.runs import Run, TableName, dataset_of, write_run

GROUPS, LEAST_SCORES = 100, 5
"""The validation scores are shared as the means of up to so many groups, of at least so many."""
_REVEALS = {
    "kernel": f"The kernel model's landmarks are drawn around the centres of {LEAST_GROUP} or more "
    "patents, so they show the subjects of the training patents.",
    "words": "The word model holds hashes of the words that two or more patents use, with each one's "
    "rarity and weight. Anyone can look up a word that they think of.",
    "network": "The network's weights were shaped by the training patents and their labels.",
}


def share_run(url: str, out: Path) -> None:
    """`out` appears whole, or not at all."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MsabertError(f"{out} exists and is not an empty folder.", Remedy("Choose another {out}."))
    [source] = load_run_columns([url])
    run, spec = source.run, source.run.config.embedding
    _require_shareable(run, source.model.sections)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.parent) as scratch:
        (staged := Path(scratch) / "model").mkdir()
        own = spec and Path(spec.encoder.name).is_absolute()
        changes = {name: value for name, value in run.config.changes.items() if name != "encoder"}
        spec = _with_encoder(spec, staged) if spec and own else spec
        config = {"shared": True, "embedding": spec, "changes": changes, "source_run": None}
        metrics = {"leads": Standing.on_test(run).tested.leads, "sections": source.model.sections}
        shared = Run(
            Folder(str(staged)),
            run.config.model_copy(update=config | {"format_version": run.config.VERSION}),
            run.metrics.model_copy(update=metrics),
        )
        weights = without_patents(run)
        if keeps_rare_parts(run.config.format_version):
            weights = {
                name: array for name, array in weights.items() if not name.startswith(FAMILIARITY)
            }
        shared = write_run(shared, weights, _tables(source))
        if Kernel.name in run.metrics.calibration.weights and not run.config.shared:
            say(change := _change(run, shared))
            note = " ".join(filter(None, [run.metrics.note, change]))
            shared = replace(shared, metrics=shared.metrics.model_copy(update={"note": note}))
            write_run(shared, weights, _tables(source))
        card = _card(load_run_columns([str(staged)])[0], bool(own))
        (staged / "README.md").write_text("\n\n".join(card) + "\n", "utf-8")
        staged.replace(out)


def _require_shareable(run: Run, sections: dict[str, float]) -> None:
    config, spec, home = run.config, run.config.embedding, dataset_of(run)
    options: dict[str, object] = {
        "data": home or "DIR",
        "task": config.task,
        "model": config.model,
        "force": True,
    }
    options["control"] = [control.name for control in config.controls if not control.usual]
    options["preset"] = [config.preset] if config.preset else []
    train = Remedy("Train it again with {command}.", command="train", **options)
    table = read_adaptation(Path(spec.encoder.name)) if spec and spec.is_table else None
    if table and table.objective == "distil" and table.least_uses == 1:
        distil = {
            "command": "adapt-encoder",
            "data": options["data"],
            "objective": "distil",
            "out": "table",
        }
        raise MsabertError(
            f"An earlier release made the token table of {run.name}, which shows the words of single "
            f"patents. {Remedy('Make a new one with {command}.', **distil)}",
            Remedy("Then run {command}.", command="train", encoder="table", **options),
        )
    rare = any(0 < share * run.metrics.train_patents < LEAST_GROUP for share in sections.values())
    if keeps_rare_parts(config.format_version) and spec and rare:
        raise MsabertError(
            f"An earlier release trained {run.name}, which holds the mean of a section that very few "
            "patents have.",
            train,
        )
    if run.metrics.forgotten:
        raise MsabertError(f"{run.name} learned from removed patents.", train)
    if run.metrics.train_patents < LEAST_GROUP:
        raise MsabertError(
            f"{run.name} learned from fewer than {LEAST_GROUP} patents, so it would give them away."
        )


def _change(run: Run, shared: Run) -> str:
    """What the drawn landmarks cost, if the run's data folder can still show it."""
    text = "The figures are those of the full run. The shared model has other landmarks"
    home, target = dataset_of(run), run.config.target
    if (
        home
        and not run.config.refit
        and current_data(home, [run.config.task]).get(run.config.task) == run.config.data
    ):
        catalogue, labels = read_catalogue(home), read_labels(home)
        frame = labelled(catalogue, labels, labels.task(run.config.task)).query("split == 'test'")
        # The encoder's folder has another name in the shared run, but its embeddings are the same.
        with suppress(MsabertError):
            estimates = predict_stored(catalogue, labels, replace(shared, config=run.config), frame)[1]
            if (
                value := measure(encoded(frame["label"], target), estimates).get(target.metric)
            ) is not None:
                return (
                    f"{text}, and a test {NAMES[target.metric]} of {figure(value)} "
                    f"against the full run's {figure(run.metrics.test[target.metric])}."
                )
    return f"{text}, and was not tested itself."


def _with_encoder(spec: EmbeddingSpec, folder: Path) -> EmbeddingSpec:
    """Without its note of the patents that it learned from. A run finds it by its folder's name."""
    source = encoder_folder(spec.encoder)
    for file in {file for pattern in FILES + POOLING_FILES for file in source.glob(pattern)}:
        (copy := folder / source.name / file.relative_to(source)).parent.mkdir(
            exist_ok=True, parents=True
        )
        shutil.copyfile(file, copy)
    encoder = spec.encoder.model_copy(update={"name": f"/beside-the-run/{source.name}"})
    return spec.model_copy(update={"encoder": encoder})


def _tables(source: RunColumns) -> dict[TableName, Iterable[pa.Table]]:
    """The percentile needs the validation scores. It gets a curve through their means."""
    count = len(source.validation)
    groups = np.array_split(np.arange(count), np.clip(count // LEAST_SCORES, 1, GROUPS))
    middles, means = [g.mean() for g in groups], [source.validation[g].mean() for g in groups]
    scores = pd.DataFrame(
        {"split": "validation", source.ranked: np.interp(range(count), middles, means)}
    )
    nobody = pa.table({name: pa.array([], pa.string()) for name in ("id", "title")})
    tables: dict[TableName, Iterable[pa.Table]] = {"predictions": [pa.Table.from_pandas(scores)]}
    return tables | {"patents": [nobody], "learned": [nobody.select(["id"])]}


def _card(source: RunColumns, own_encoder: bool) -> Iterator[str]:
    config, metrics, card = source.run.config, source.run.metrics, ModelCard(source)
    text, spec = inert_markdown, config.embedding
    yield f"# A model of {text(config.task)}"
    yield f"{text(source.meaning)} Made by msabert {version('msabert')}."
    yield str(
        Remedy("To score a draft, add its path to {command}.", command="score", run="THIS_FOLDER")
    )
    yield "## What it learned from"
    read = ", ".join(name for name, share in source.model.sections.items() if share) or "no text"
    controls = ", ".join(control.name for control in config.controls) or "none"
    yield (
        f"{metrics.train_patents:,} training patents, from a {metrics.split or 'stored'} split. "
        f"The model is {config.model}, and reads: {read}. Its controls: {text(controls)}."
    )
    if spec:
        where = "which lies in this folder" if own_encoder else "which is downloaded on first use"
        name = spec.encoder.slug if own_encoder else spec.encoder.name
        yield f"Its encoder is {text(name)}, {where}."
    yield "## How well it did"
    yield text(card.record)
    yield markdown_table(card.table.headings, ([c.text for c in row.cells] for row in card.table.rows))
    yield text(card.table.note)
    yield "## What it still reveals"
    yield (
        "It holds no id, title, label, vector or word of a single patent, so it cannot tell which "
        "patents it has seen. Like any model, it scores those that it learned from a little closer to "
        "their labels, which someone who has their texts can use. It has no guarantee of privacy."
    )
    facts = ["The task's name, its classes and their shares, or the range of its values."]
    facts += ["How the scores of the validation patents are spread."]
    facts += [_REVEALS[name] for name in metrics.calibration.weights if name in _REVEALS]
    facts += (
        ["Hashes of the words, and pairs of words, that three or more inventions use."]
        if source.model.familiarity
        else []
    )
    facts += [
        f"The control {text(control.name)}: "
        + (f"{len(control.levels):,} of its values, by name." if control.levels else "its quantiles.")
        for control in config.controls
    ]
    facts += (
        ["The encoder's vocabulary and vectors, which the training text may have shaped."]
        if own_encoder
        else []
    )
    yield "\n".join(f"- {fact}" for fact in facts)
