"""Which patents a run has learned from, and whether a test set shares any with them."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from msabert.errors import MsabertError
from msabert.pipeline.labels.groups import abstract_link, application_link
from msabert.pipeline.training.problem import labelled
from msabert.storage.adapted_encoders import learned_from
from msabert.storage.catalogue import Catalogue
from msabert.storage.embeddings import EmbeddingSpec
from msabert.storage.labels import Labels
from msabert.storage.runs import Run

KEYS = ("id", "application", "abstract", "family")


def identities(catalogue: Catalogue, labels: Labels, ids: Iterable[str]) -> pd.DataFrame:
    """All that makes two documents one invention. Of a patent that is not held, only its id."""
    ids = sorted(set(ids))
    held = [patent for patent in ids if patent in catalogue.entries]
    links = {
        row["id"]: (application_link(row["application_number"]), abstract_link(row["abstract"]))
        for table in catalogue.tables(["id", "application_number", "abstract"], held)
        for row in table.to_pylist()
    }
    frame = pd.DataFrame([(p, *links.get(p, (None, None))) for p in ids], columns=list(KEYS[:3]))
    families = labels.frame.set_index("id").reindex(index=ids, columns=["family_id"])
    return frame.assign(family=families["family_id"].to_numpy()).astype("string").replace("", None)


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
    refuse_overlap(run, identities(catalogue, labels, frame.index), str(dataset))
    return frame


def refuse_overlap(run: Run, test: pd.DataFrame, where: str) -> None:
    """`test` comes from `identities`."""
    learned = run.table("learned")
    shared = pd.concat([test[key].isin(learned[key].dropna()) for key in KEYS], axis=1).any(axis=1)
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
