"""A run as a folder to hand over: it scores, and holds no id, title or label of any patent."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyarrow as pa

from msabert.errors import MsabertError
from msabert.pipeline.metrics.verdicts import Standing
from msabert.pipeline.scoring.run_columns import RunColumns, load_run_columns
from msabert.pipeline.scoring.views.views import ModelCard
from msabert.pipeline.tables import inert_markdown, markdown_table
from msabert.pipeline.text.encoder_files import FILES, POOLING_FILES, encoder_folder
from msabert.storage.base.folder import PARTIAL, Folder
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.runs.runs import Run, TableName, write_run

_REVEALS = {
    "kernel": "The kernel model holds a vector and a weight for each of up to 8,192 training patents. "
    "Someone who has a patent's text can test whether it is among them, and guess its label.",
    "words": "The word model holds its vocabulary as hashes, with each word's rarity and weight. "
    "Anyone can look up a word that they think of.",
    "network": "The network's weights were shaped by the training patents and their labels.",
}


def share_run(url: str, out: Path) -> None:
    """`out` appears whole, or not at all."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MsabertError(f"{out} exists and is not an empty folder. Choose another --out.")
    [source] = load_run_columns([url])
    run, spec = source.run, source.run.config.embedding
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
        write_run(shared, run.weights(), _tables(source))
        (staged / "README.md").write_text("\n\n".join(_card(source, bool(own))) + "\n", "utf-8")
        staged.replace(out)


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
    """The percentile needs the validation scores. Sorted, they belong to no patent."""
    scores = pd.DataFrame({"split": "validation", source.ranked: source.validation})
    nobody = pa.table({name: pa.array([], pa.string()) for name in ("id", "title")})
    tables: dict[TableName, Iterable[pa.Table]] = {"predictions": [pa.Table.from_pandas(scores)]}
    return tables | {"patents": [nobody], "learned": [nobody.select(["id"])]}


def _card(source: RunColumns, own_encoder: bool) -> Iterator[str]:
    config, metrics, card = source.run.config, source.run.metrics, ModelCard(source)
    text, spec = inert_markdown, config.embedding
    yield f"# A model of {text(config.task)}"
    yield f"{text(source.meaning)} Made by msabert {version('msabert')}."
    yield "    msabert score draft.md --run THIS_FOLDER"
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
    yield "It holds no patent's id, title or label, so it cannot tell which patents it has seen."
    facts = ["The task's name, its classes and their shares, or the range of its values."]
    facts += ["The scores of the validation patents, sorted and without ids."]
    facts += [_REVEALS[name] for name in metrics.calibration.weights if name in _REVEALS]
    facts += [
        "Hashes of the words, and pairs of words, that three or more training patents use."
    ] * bool(source.model.familiarity)
    facts += [
        f"The control {text(control.name)}: "
        + (f"{len(control.levels):,} of its values, by name." if control.levels else "its quantiles.")
        for control in config.controls
    ]
    facts += [
        "The encoder's vocabulary and vectors, which the training text may have shaped."
    ] * own_encoder
    yield "\n".join(f"- {fact}" for fact in facts)
