"""Which patents a run has learned from, and whether a test set shares any with them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from msabert.errors import MsabertError
from msabert.pipeline.labels.identity import abstract_link, application_link
from msabert.pipeline.training.data.problem import labelled
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.adapted_encoders import learned_from
from msabert.storage.runs.runs import Run

KEYS = ("id", "application", "abstract", "family")


def identities(
    catalogue: Catalogue, labels: Labels, patents: np.ndarray, others: Sequence[str] = ()
) -> pd.DataFrame:
    """All that makes two documents one invention. Of `others` that are not held, only the id."""

    def links(table: pa.Table) -> pa.Table:
        applications = map(application_link, table["application_number"].to_pylist())
        abstracts = map(abstract_link, table["abstract"].to_pylist())
        return pa.table(
            [table["id"], *(pa.array(k, pa.string()) for k in (applications, abstracts))], KEYS[:3]
        )

    found = catalogue.find(others)
    patents = np.union1d(patents, found[found >= 0])
    frame = catalogue.table(["id", "application_number", "abstract"], patents, links).to_pandas()
    families = labels.held(catalogue, ["family_id"])["family_id"].reindex(patents)
    frame = frame.assign(family=families.array).astype("string").replace("", None)
    if absent := sorted({patent for patent, place in zip(others, found, strict=True) if place < 0}):
        frame = pd.concat([frame, pd.DataFrame({"id": absent}, dtype="string")], ignore_index=True)
    return frame


def seen_by_encoder(spec: EmbeddingSpec) -> list[str]:
    folder = Path(spec.encoder.name)
    return learned_from(folder) if folder.is_absolute() else []


def patents_to_test(catalogue: Catalogue, labels: Labels, run: Run, on: str) -> pd.DataFrame:
    """The labelled patents to test on, unless the run has learned from any of them."""
    task, ours, dataset = labels.task(run.config.task), run.config.target.task, catalogue.dataset
    if (task.kind == "regression") != (ours.kind == "regression"):
        raise MsabertError(
            f"{task.name} is {task.kind} in {dataset}, but {run.name} learned it as {ours.kind}. "
            "Set its kind with `msabert build-labels --label-kind`."
        )
    frame = labelled(catalogue, labels, task)
    frame = frame if on == "all" else frame[frame["split"] == "test"]
    if frame.empty:
        raise MsabertError(f"No test patent in {dataset} has a {task.name} label. Try `--on all`.")
    if ours.log and frame["label"].min() < 0:
        raise MsabertError(f"{run.name} learned {task.name} in logs, and {dataset} has values below 0.")
    refuse_overlap(run, identities(catalogue, labels, frame.index.to_numpy()), str(dataset))
    return frame


def refuse_overlap(run: Run, test: pd.DataFrame, where: str) -> None:
    """`test` comes from `identities`."""
    shared = np.zeros(len(test), bool)
    for key in KEYS:  # pandas' `isin` would make an object of each value.
        ours, learned = (
            pa.table(t[[key]].astype("string"))[key] for t in (test, run.table("learned", [key]))
        )
        shared |= pc.is_in(ours, learned.combine_chunks(), skip_nulls=True).to_numpy()
    if not shared.any():
        return
    advice = (
        "It was refitted on all labelled patents: its metrics.json holds the first fit's figures."
        if run.config.refit
        else "Test on other patents, or train again on this split."
    )
    raise MsabertError(
        f"{shared.sum():,} of the {len(test):,} test patents in {where} overlap those that {run.name} "
        f"or its encoder learned from (such as {test['id'][shared].iloc[0]}), by number, application, "
        f"abstract or family. {advice}"
    )
