"""Which patents a run has learned from, and whether a test set shares any with them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.identity import KEYS, among, held_links
from msabert.pipeline.models.data.problem import labelled
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import Labels
from msabert.storage.patents.catalogue import Catalogue
from msabert.storage.runs.adapted_encoders import learned_from
from msabert.storage.runs.runs import Run


def identities(
    catalogue: Catalogue, labels: Labels, patents: np.ndarray, others: Sequence[str] = ()
) -> pd.DataFrame:
    """The keys of these patents and of their groups. Of `others` that are not held, only the id."""
    found, known = catalogue.find(others), _families(catalogue, labels)
    patents, groups = (
        np.union1d(patents, found[found >= 0]),
        known.groupby(["group", "split"]).ngroup().to_numpy(),
    )
    mates = known.index[np.isin(groups, groups[known.index.isin(patents)])]
    frame = held_links(catalogue, np.union1d(patents, mates)).join(known[list(KEYS[3:])])
    absent = sorted({patent for patent, place in zip(others, found, strict=True) if place < 0})
    frame = pd.concat([frame, pd.DataFrame({"id": absent}, dtype="string")], ignore_index=True)
    return frame.astype("string").replace("", None)


def _families(catalogue: Catalogue, labels: Labels) -> pd.DataFrame:
    known = labels.held(catalogue, ["group", "split", "family_id", "own_family"])
    return known.rename(columns={"family_id": "family"})


def seen_by_encoder(spec: EmbeddingSpec | None) -> list[str]:
    folder = Path(spec.encoder.name if spec else "")
    return learned_from(folder) if folder.is_absolute() else []


def patents_to_test(catalogue: Catalogue, labels: Labels, run: Run, on: str) -> pd.DataFrame:
    """The labelled patents to test on, unless the run has learned from any of them."""
    task, ours, dataset = labels.task(run.config.task), run.config.target.task, catalogue.dataset
    if (task.kind == "regression") != (ours.kind == "regression"):
        raise MsabertError(
            f"{task.name} is {task.kind} in {dataset}, but {run.name} learned it as {ours.kind}.",
            Remedy("Set its kind with {command}.", command="build-labels", label_kind=True),
        )
    frame = labelled(catalogue, labels, task)
    frame = frame if on == "all" else frame[frame["split"] == "test"]
    if frame.empty:
        raise MsabertError(
            f"No test patent in {dataset} has a {task.name} label.", Remedy("Try {on}.", on="all")
        )
    if ours.log and frame["label"].min() < 0:
        raise MsabertError(f"{run.name} learned {task.name} in logs, and {dataset} has values below 0.")
    refuse_overlap(run, catalogue, labels, frame.index.to_numpy())
    return frame


def refuse_overlap(run: Run, catalogue: Catalogue, labels: Labels, patents: np.ndarray) -> None:
    """Ignores texts and families that the stored split already divides; the join warned of them."""
    if run.config.shared or run.metrics.forgotten:
        warn(f"{run.name} does not name all that it learned from. Test patents may be among those.")
    known = _families(catalogue, labels)
    known["abstract"] = pd.factorize(catalogue.text_hashes[known.index])[0]
    test = held_links(catalogue, patents).join(known[list(KEYS[3:])])
    for key in KEYS[2:]:
        test[key] = test[key].mask(known.groupby(key)["split"].transform("nunique")[test.index] > 1)
    shared, where = among(test, run.learned), catalogue.dataset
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
        f"text or family. {advice}"
    )
