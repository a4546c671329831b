"""One task on one data folder: its labelled patents, their split, and their labels as numbers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.notices import MsabertError, Remedy, warn
from msabert.pipeline.labels.identity import KEYS, among, held_links, shared_only
from msabert.pipeline.models.data.controls import CPC_COLUMNS, load_controls
from msabert.pipeline.models.parts.controls import ControlValues
from msabert.storage.base.dataset import Dataset
from msabert.storage.base.fingerprints import fingerprint
from msabert.storage.embeddings.embeddings import EmbeddingSpec
from msabert.storage.labels.labels import SPLITS, Labels, Task, has_labels, read_labels
from msabert.storage.patents.catalogue import Catalogue, read_catalogue
from msabert.storage.runs.adapted_encoders import learned_from
from msabert.storage.runs.records import Target
from msabert.storage.runs.runs import Run

SECTION_CHARACTERS = 10_000
MOST_CLASSES = 5000
MOST_SAMPLED = 100_000
MOST_VALIDATED = 10_000
PIECE_ROWS = 50_000


@dataclass(frozen=True)
class Problem:
    target: Target
    frame: pd.DataFrame
    """By position: `id`, `split`, `filing_year`, `cpc_section`, `group`, `label`, and `truth`."""
    data: str
    controls: ControlValues = field(default_factory=ControlValues)

    @property
    def controls_fingerprint(self) -> list[str]:
        """What the controls add to a fingerprint: nothing, if there are none."""
        return [fingerprint(self.csv(self.controls.values))] if self.controls.controls else []

    def csv(self, values: pd.DataFrame | pd.Series) -> Iterator[str]:
        """The labelled patents' values under their ids, which unlike positions never change."""
        return _csv(values.loc[self.frame.index].set_axis(self.frame["id"]), index=True)

    @property
    def starts_from_controls(self) -> bool:
        """Whether the text adds to a model of the controls, be that only a constant.

        Many classes are learned from the text alone, and weighed against any controls afterwards.
        """
        return len(self.target.classes) <= 2 and self.task.column not in CPC_COLUMNS

    @property
    def counting(self) -> tuple[int, bool]:
        """How words are counted. Pairs of words help with outcomes, and not with topics."""
        return SECTION_CHARACTERS, self.starts_from_controls

    @property
    def task(self) -> Task:
        return self.target.task

    def patents(self, *splits: str) -> np.ndarray:
        """The positions of each split's patents, one split after another."""
        index = self.frame.index.to_numpy()
        return np.concatenate([index[self.frame["split"] == split] for split in splits])

    def sample(self, most: int = MOST_SAMPLED) -> np.ndarray:
        """The training patents of the models that hold them all in memory."""
        return _sampled(self.patents("train"), most)

    @cached_property
    def for_tuning(self) -> "Problem":
        """With the training sample, and enough validation patents to choose an epoch or a penalty."""
        validation = self.patents("validation")[self.independent()]
        kept = np.append(self.sample(), _sampled(validation, MOST_VALIDATED))
        return replace(self, frame=self.frame.loc[np.sort(kept)])

    def independent(self) -> np.ndarray:
        """Which validation patents have a say: one of each invention, lest a large family decide."""
        return ~self.frame["group"][self.frame["split"] == "validation"].duplicated().to_numpy()

    def control_sample(self) -> sparse.csr_matrix:
        """The controls of `sample`. Under a time split, the years' trend is not carried on."""
        numbers = self.controls.values[[c.name for c in self.controls.controls if c.knots]]
        train, later = (numbers.reindex(self.patents(split)) for split in ("train", "validation"))
        beyond = train.columns[later.median() > train.quantile(0.75)]
        return self.controls.features(self.sample(), beyond)

    def truth(self, patents: np.ndarray) -> np.ndarray:
        return self.frame["truth"].to_numpy()[self.frame.index.searchsorted(patents)]

    def validation_targets(self) -> np.ndarray:
        """Class numbers, or values standardised like a model's outputs."""
        truth = self.truth(self.patents("validation"))
        return truth if self.target.classes else (truth - self.target.centre) / self.target.spread

    def shares(self) -> np.ndarray:
        """Of each class in the training split."""
        truth, count = self.truth(self.patents("train")), len(self.target.classes)
        return np.bincount(truth, minlength=count) / len(truth) if count else np.zeros(0)

    def split_as(self, splits: pd.Series | str) -> "Problem":
        return replace(self, frame=self.frame.assign(split=splits)).scaled()

    def scaled(self) -> "Problem":
        if self.target.classes:
            return self
        values = self.truth(self.patents("train"))
        scale = {"centre": float(values.mean()), "spread": float(values.std()) or 1.0}
        limits = {"limits": (float(values.min()), float(values.max()))}
        return replace(self, target=self.target.model_copy(update={**scale, **limits}))


def _csv(values: pd.DataFrame | pd.Series, index: bool = False) -> Iterator[str]:
    """In pieces, for a fingerprint."""
    for start in range(0, len(values), PIECE_ROWS):
        yield values.iloc[start : start + PIECE_ROWS].to_csv(index=index, header=not start)


def _sampled(patents: np.ndarray, most: int) -> np.ndarray:
    return patents[np.sort(np.random.default_rng(0).permutation(len(patents))[:most])]


def load_problems(
    catalogue: Catalogue, labels: Labels, tasks: Sequence[str], controls: Sequence[str]
) -> list[Problem]:
    """Each task once, all with the same controls."""
    problems = [
        load_problem(catalogue, labels, name)
        for name in dict.fromkeys(labels.task(t).name for t in tasks)
    ]
    values = load_controls(catalogue, labels, controls, [problem.task for problem in problems])
    return [replace(problem, controls=values) for problem in problems]


def labelled(catalogue: Catalogue, labels: Labels, task: Task) -> pd.DataFrame:
    """The held patents that have this label. Classes are whole numbers or text."""
    kept = ["id", "split", "filing_year", "cpc_section"]
    frame = labels.held(catalogue, list(dict.fromkeys([*kept, task.column])))
    frame = frame[frame[task.column].notna()]
    label = frame[task.column]
    if task.kind == "regression":
        label = label.astype(float)
    elif pd.api.types.is_numeric_dtype(label) and (label.astype(float) % 1 == 0).all():
        label = label.astype(np.int64)
    else:
        label = label.astype(str)
    return frame[kept].assign(label=label)


def encoded(label: pd.Series, target: Target) -> np.ndarray:
    """Class numbers, with -1 for an unknown class, or values on the scale that is learned."""
    if target.classes:
        codes, names = pd.factorize(label)
        return pd.Index([str(name) for name in target.classes]).get_indexer(names.astype(str))[codes]
    return np.log1p(label.to_numpy()) if target.task.log else label.to_numpy()


def load_problem(catalogue: Catalogue, labels: Labels, name: str) -> Problem:
    task = labels.task(name)
    frame = labelled(catalogue, labels, task)
    sizes = frame["split"].value_counts()
    if empty := [split for split in SPLITS if split not in sizes]:
        raise MsabertError(
            f"{task.name} has {len(frame):,} labelled patents, and none in the {empty[0]} split.",
            Remedy(
                "Add labelled patents, then run {command}.",
                command="build-labels",
                data=catalogue.dataset,
            ),
        )
    if len(seen := frame["label"][frame["split"] == "train"].unique()) < 2:
        raise MsabertError(
            f"Every training patent has the {task.name} label {seen[0]}, so there is nothing to learn. "
            "Add patents with other labels."
        )
    classes: list[Any] = [] if task.kind == "regression" else sorted(frame["label"].unique().tolist())
    if len(classes) > MOST_CLASSES:
        raise MsabertError(
            f"{task.name} has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Group them."
        )
    target = Target(task=task, classes=classes)
    texts = catalogue.text_hashes[frame.index]
    data = fingerprint(task.kind, task.log, _csv(frame), texts)
    groups = labels.held(catalogue, ["group"])["group"].reindex(frame.index)
    data = fingerprint(data, _csv(groups)) if "own_family" in labels.frame else data
    frame = frame.assign(truth=encoded(frame["label"], target), group=groups)
    return Problem(target, frame, data).scaled()


def current_data(dataset: Dataset, tasks: Iterable[str]) -> dict[str, str]:
    """For each task that can be trained, the `data` that a run trained now would have."""
    if not (tasks := set(tasks)) or not has_labels(dataset):
        return {}
    catalogue, labels, found = read_catalogue(dataset), read_labels(dataset), {}
    for task in tasks:
        with suppress(MsabertError):
            found[task] = load_problem(catalogue, labels, task).data
    return found


def identities(
    catalogue: Catalogue, labels: Labels, patents: np.ndarray, others: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    """The keys of these patents and of their groups. Of `others` that are not held, only the id."""
    found, known = catalogue.find(others), _families(catalogue, labels)
    chosen = np.zeros(len(catalogue), bool)
    chosen[patents] = chosen[found[found >= 0]] = True
    tied = known[shared_only(known["group"]).notna()]
    groups = tied.groupby(["group", "split"]).ngroup().to_numpy()
    chosen[tied.index[np.isin(groups, groups[chosen[tied.index]])]] = True
    patents = np.flatnonzero(chosen)
    patents = patents[catalogue.stored_order(patents)]
    for start in range(0, len(patents), PIECE_ROWS):
        links = held_links(catalogue, patents[start : start + PIECE_ROWS])
        yield links.join(known[list(KEYS[3:])]).astype("string").replace("", None)
    if absent := sorted({patent for patent, place in zip(others, found, strict=True) if place < 0}):
        yield pd.DataFrame({"id": absent}).reindex(columns=KEYS).astype("string")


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
