"""What a model is taught about its training patents."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.training.logistic import Anchor, fit_anchor
from msabert.pipeline.training.problem import CPC_COLUMNS, Problem

MAIN_SHARE = 0.5
LEAST_PATENTS = 3
Codes = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class SoftTargets:
    ids: pd.Index
    targets: sparse.csr_matrix
    """(patents, units): a distribution over the output units, or one standardised value."""
    parents: np.ndarray
    """The class of each unit; empty for regression."""
    anchor: Anchor | None = None
    """The model of the controls, to whose outputs a model of the text adds its own."""

    def of(self, ids: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The targets of `ids`, and which of them have one."""
        rows = self.ids.get_indexer(ids)
        return self.targets[rows].toarray(), rows >= 0

    def offsets(self, ids: Sequence[str]) -> np.ndarray:
        """The anchor's outputs, or a column of zeros."""
        return self.anchor(ids) if self.anchor else np.zeros((len(ids), 1))

    def log_prior(self) -> np.ndarray:
        counts = np.asarray(self.targets.sum(0)).ravel() + 0.5
        return np.log(counts / counts.sum())


def soft_targets_of(
    problem: Problem, codes: Callable[[], Codes], penalty: float | None = None
) -> SoftTargets:
    """`codes` gives what `subclass_targets` reads. `penalty` is the anchor's, if it has been chosen."""
    if problem.anchored:
        return replace(label_targets(problem), anchor=fit_anchor(problem, penalty))
    if problem.task.column in CPC_COLUMNS and (found := codes()):
        return subclass_targets(problem, found)
    return label_targets(problem)


def label_targets(problem: Problem) -> SoftTargets:
    ids, target = problem.ids("train"), problem.target
    truth, parents = problem.truth(ids), np.arange(len(target.classes))
    if target.classes:
        targets = sparse.identity(len(parents), format="csr")[truth]
    else:
        targets = sparse.csr_matrix((truth[:, None] - target.centre) / target.spread)
    return SoftTargets(pd.Index(ids), targets.astype(np.float32), parents)


def subclass_targets(problem: Problem, codes: Codes) -> SoftTargets:
    """Teach a CPC task by subclass: part of a patent's weight on its main code, the rest on all codes.

    `codes` holds the subclass of each of a patent's codes, the main one first. The units are the
    task's own classes, then the subclasses that are common enough to learn.
    """
    ids = problem.ids("train")
    units = {str(name): number for number, name in enumerate(problem.target.classes)}
    parents = list(units.values())
    if problem.task.column == "cpc_section":
        counts = Counter(code for patent in ids for code in set(codes[patent]) if code[0] in units)
        for code in sorted(code for code, count in counts.items() if count >= LEAST_PATENTS):
            units[code] = len(parents)
            parents.append(units[code[0]])
    entries = []
    for row, (patent, truth) in enumerate(zip(ids, problem.truth(ids), strict=True)):
        found = [units.get(code, units.get(code[0])) for code in codes[patent]]
        known = [unit for unit in found if unit is not None]
        if not known or parents[known[0]] != truth:
            known.insert(0, truth)
        entries.append((MAIN_SHARE, row, known[0]))
        entries += [((1 - MAIN_SHARE) / len(known), row, unit) for unit in known]
    shares, rows, columns = zip(*entries, strict=True)
    targets = sparse.csr_matrix((shares, (rows, columns)), (len(ids), len(parents)), np.float32)
    return SoftTargets(pd.Index(ids), targets, np.array(parents))
