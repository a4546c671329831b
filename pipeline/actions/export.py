"""Tables for one's own analysis: labels, out-of-fold scores, vectors, words and measures."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from msabert.notices import MsabertError, Remedy, say
from msabert.patent.claims import CLAIM_MEASURES
from msabert.patent.record import SECTIONS
from msabert.pipeline.encoders.pooling import own_pooling
from msabert.pipeline.encoders.vectors import Pooler, unit
from msabert.pipeline.labels.build import refresh_labels
from msabert.pipeline.measures.owner_panel import owner_panel
from msabert.pipeline.measures.table import MEASURES, measures_frame
from msabert.pipeline.measures.timeline import Timeline
from msabert.pipeline.models.data.controls import claim_measures, years
from msabert.pipeline.models.metrics.verdicts import full_name
from msabert.pipeline.models.which_words import which_words
from msabert.pipeline.search.novelty import NEIGHBOURS, novelty_table
from msabert.pipeline.search.session import open_searcher
from msabert.pipeline.sources.owners.register import read_owners
from msabert.pipeline.views.report.words import effect_unit
from msabert.settings.search import MIN_POOL
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.scores import LABEL
from msabert.storage.embeddings.embeddings import EmbeddingSpec, EmbeddingStore
from msabert.storage.embeddings.reader import EmbeddingReader
from msabert.storage.index.index import read_info
from msabert.storage.labels.labels import read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.runs import Run, baseline_column, find_run, list_runs

TABLES = ("labels", "folds", "vectors", "words", "measures", "owners", "all")
AROUND = 60
"""Characters on each side of a term in its example."""
MEANINGS = {
    **CLAIM_MEASURES,
    **MEASURES,
    "id": "Patent number, or the row's own id",
    "split": "Part of the data: train, validation or test",
    "group": "First id of the same invention; cluster standard errors by it",
    "same_invention_as": "As group, without the ties of equal titles",
    "family_id": "The OECD's triadic family",
    "own_family": "The family that your table gives",
    "filing_year": "Year of filing",
    "year": "Control: year of filing, or else of publication",
    "field": "Control: CPC section of the main code",
    "owners": "Assignees, or else applicants",
    "us_claims": "Claims, as PatentsView counts them",
    "us_references": "Citations that it makes of US patents and applications",
    "us_subclasses": "CPC subclasses that it has today",
    "fold": "Fold in which it was scored",
    "prediction": "Out-of-fold prediction",
    "confidence": "Out-of-fold probability of the predicted class",
    "lower": "Lower end of the out-of-fold 90% interval",
    "upper": "Upper end of the out-of-fold 90% interval",
    "text_effect": "Out-of-fold score less that of the controls alone",
    "novelty": f"1 less the mean cosine to the {NEIGHBOURS} nearest earlier patents",
    "novelty_percentile": "Rank of the novelty in that year and its section, 0 to 100",
    "earlier_patents": "Patents in the folder that were published before its priority or filing",
}


def export_tables(
    dataset: Dataset, what: str, run_name: str | None, owner: Sequence[str] = ()
) -> Iterator[pa.Table]:
    if what not in TABLES:
        raise MsabertError(f"There is no table {what}. There are {', '.join(TABLES)}.")
    if owner and what != "owners":
        raise MsabertError(f"The table {what} is not limited to owners.", Remedy("Leave out {owner}."))
    run = find_run(dataset, run_name) if run_name else None
    if what == "words":
        return iter([_words(read_catalogue(dataset).require(), run or _only_run(dataset))])
    if what == "measures":
        return iter(
            [_labelled(measures_frame(read_catalogue(dataset).require()).reset_index(), MEANINGS)]
        )
    if what == "owners":
        return owner_panel(Timeline.of(read_catalogue(dataset).require()), read_owners(dataset), owner)
    if what == "vectors":
        return _vectors(dataset, (run and run.config.embedding) or _only_embeddings(dataset))
    if what in ("all", "labels"):
        refresh_labels(dataset)
    if what == "all":
        runs = [_with_folds(dataset, run)] if run else [r for r in list_runs(dataset) if r.config.folds]
        return iter([analysis_table(read_catalogue(dataset).require(), runs, _owners(dataset))])
    if what == "labels":
        frame = read_labels(dataset).frame.dropna(axis=1, how="all")
    else:
        frame = _with_folds(dataset, run).table("out_of_fold")
    if "owners" not in frame and (owners := _owners(dataset)).notna().any():
        frame = frame.assign(owners=owners.reindex(frame["id"]).array)
    return iter([pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()])


def _owners(dataset: Dataset) -> pd.Series:
    frame = read_catalogue(dataset).frame(["id", "owners"]).set_index("id")
    return frame["owners"].map("; ".join).astype("string").replace("", None)


def _with_folds(dataset: Dataset, run: Run | None) -> Run:
    runs = [found for found in ([run] if run else list_runs(dataset)) if found.config.folds]
    if not runs:
        raise MsabertError(
            f"{(run.name if run else dataset)} has no out-of-fold scores.",
            Remedy("Train with {folds}.", folds=5),
        )
    if len(runs) > 1:
        raise MsabertError(
            "Several runs have out-of-fold scores.",
            Remedy("Choose one with {run}: {0}.", ", ".join(found.name for found in runs)),
        )
    return runs[0]


def _only_run(dataset: Dataset) -> Run:
    if not (runs := list_runs(dataset)):
        raise MsabertError(
            f"{dataset} has no run.", Remedy("Run {command}.", command="train", data=dataset)
        )
    if len(runs) > 1:
        raise MsabertError(
            f"{dataset} has several runs.",
            Remedy("Choose one with {run}: {0}.", ", ".join(run.name for run in runs)),
        )
    return runs[0]


def _words(catalogue: Catalogue, run: Run) -> pa.Table:
    found, target = which_words(catalogue, read_labels(catalogue.dataset), run), run.config.target
    say(found.summary)
    texts = catalogue.table(found.sections, [effect.example for effect in found.effects]).to_pylist()
    rows = [
        (e.label, e.term, e.effect, e.patents, f"{e.example}: {_passage(e.term, list(text.values()))}")
        for e, text in zip(found.effects, texts, strict=True)
    ]
    kinds = {"class": "string", "term": "string", "effect": float, "patents": int, "example": "string"}
    frame = pd.DataFrame(rows, columns=list(kinds)).astype(kinds)
    meanings = {
        "class": "The class whose probability it changes",
        "term": "Word or phrase",
        "effect": f"Held-out {effect_unit(target)}",
        "patents": "Labelled patents that use it",
        "example": "A patent that uses it, and the passage",
    }
    return _labelled(frame if len(target.classes) > 2 else frame.drop(columns="class"), meanings)


def _passage(term: str, sections: Sequence[str]) -> str:
    """Whole words around the term's first use."""
    pattern = re.compile(rf"(?<!\w)(?<!\w-){re.escape(term)}(?!-?\w)", re.IGNORECASE)
    for text in (" ".join(section.split()) for section in sections):
        if match := pattern.search(text):
            start = text.rfind(" ", 0, max(match.start() - AROUND, 0)) + 1
            end = f"{text} ".find(" ", min(match.end() + AROUND, len(text)))
            return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return term


def _only_embeddings(dataset: Dataset) -> EmbeddingSpec:
    specs = EmbeddingStore.specs(dataset)
    specs = [spec for spec in specs if spec.stream == "sections"] or specs
    if not specs:
        raise MsabertError(
            f"{dataset} has no embeddings.", Remedy("Run {command}.", command="embed", data=dataset)
        )
    if len(specs) > 1:
        raise MsabertError(
            f"{dataset} has several sets of embeddings.", Remedy("Name a run that uses one with {run}.")
        )
    return specs[0]


def _vectors(dataset: Dataset, spec: EmbeddingSpec) -> Iterator[pa.Table]:
    """The mean of the vectors of a patent's sections, at unit length. No label has shaped it."""
    catalogue, pooler = read_catalogue(dataset).require(), Pooler(spec, own_pooling(spec))
    reader = EmbeddingReader(catalogue, spec, memory=0)
    for batch, table in catalogue.placed_tables(["id"] if pooler.reads_rows else SECTIONS):
        if pooler.reads_rows:
            sections = np.vstack([pooler.of_rows(reader.read(alone)) for alone in batch[:, None]])
        else:
            sections = pooler.of_documents(list(zip(*table.to_pydict().values(), strict=True)))
        vectors = unit(sections.sum(1))
        yield pa.table(
            {"id": catalogue.ids.take(batch).cast(pa.string())}
            | {f"v{number}": column for number, column in enumerate(vectors.T)}
        )


def analysis_table(catalogue: Catalogue, runs: list[Run], owners: pd.Series) -> pa.Table:
    """With several runs, each one's columns start with its name."""
    dataset, labels = catalogue.dataset, read_labels(catalogue.dataset)
    meanings = MEANINGS | {task.column: task.meaning for task in labels.info.tasks}
    held, (filed, published) = labels.held(catalogue).drop(columns="id"), years(catalogue)
    frame = catalogue.ids_at(catalogue.positions()).to_frame().join(held.dropna(axis=1, how="all"))
    facts = {"year": filed.fillna(published).astype("Int64"), "field": held.get("cpc_section")}
    parts = [
        pd.DataFrame(facts).join(claim_measures(catalogue)).set_axis(frame["id"]),
        owners.to_frame("owners"),
    ]
    for run in runs:
        scores = run.table("out_of_fold").set_index("id").filter(regex="^(?!label|weight_|uncertainty)")
        prefix = f"{run.name}_" if len(runs) > 1 else ""
        baselines = {
            baseline_column(name): f"Out-of-fold score of {full_name(name, run.metrics)}"
            for name in (run.metrics.pooled or run.metrics).baselines
        }
        if baselines.keys().isdisjoint(scores) and run.config.model not in ("tf-idf", "controls"):
            say(
                f"{run.name} is from a release that kept no out-of-fold scores of the baselines.",
                Remedy("For those, train it again with {force}."),
            )
        for name in scores:
            known = MEANINGS.get(name) or baselines.get(name)
            meaning = known or f"Out-of-fold probability of {name.partition('_')[2]}"
            meanings[prefix + name] = f"{meaning}, for {run.config.task}"
        parts.append(scores.add_prefix(prefix))
    if not runs:
        say("There are no out-of-fold scores.", Remedy("For those, train with {folds}.", folds=5))
    if read_info(dataset):
        novelty = novelty_table(open_searcher(dataset).index, MIN_POOL)
        parts.append(novelty.to_pandas().set_index("id"))
    else:
        say("There is no novelty.", Remedy("For that, run {command}.", command="build-index"))
    parts.append(measures_frame(catalogue))
    for part in parts:  # The user's columns keep their names, and a copy of ours stands once.
        copies = [n for n in part if n in frame and _equal(frame[n], part[n].reindex(frame["id"]))]
        part = part.drop(columns=copies)
        meanings |= {name: MEANINGS[name] for name in copies if name in MEANINGS}
        taken = {name: f"msabert_{name}" for name in part if name in frame}
        meanings |= {new: meanings[name] for name, new in taken.items()}
        meanings |= {
            name: "" for name in taken if name not in {task.column for task in labels.info.tasks}
        }
        frame = frame.join(part.rename(columns=taken), on="id")
    return _labelled(frame, meanings)


def _equal(theirs: pd.Series, ours: pd.Series) -> bool:
    """Whether they hold the same numbers, to the digits that a file keeps."""
    if not all(map(pd.api.types.is_numeric_dtype, (theirs, ours))):
        return False
    return np.allclose(theirs.astype(float), ours.astype(float), rtol=1e-6, atol=0, equal_nan=True)


def _labelled(frame: pd.DataFrame, meanings: Mapping[str, str]) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [
        f.with_metadata({LABEL: meanings.get(f.name) or f"Your column {f.name}"}) for f in table.schema
    ]
    return pa.table(table.columns, schema=pa.schema(fields))
