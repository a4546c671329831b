"""What a model is taught about its training patents."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from msabert.pipeline.models.data.controls import CPC_COLUMNS
from msabert.pipeline.models.data.problem import Problem
from msabert.pipeline.models.solvers.logistic import ControlsModel

MAIN_SHARE = 0.5
LEAST_PATENTS = 3
Codes = Callable[[np.ndarray], pd.Series]
"""Such as `Texts.subclasses`."""


@dataclass(frozen=True)
class SoftTargets:
    patents: np.ndarray
    """Sorted positions."""
    targets: sparse.csr_matrix
    """(patents, units): a distribution over the output units, or one standardised value."""
    parents: np.ndarray
    """The class of each unit; empty for regression."""
    controls: ControlsModel | None = None
    """The model of the controls, to whose outputs a model of the text adds its own."""

    def of(self, patents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets of `patents`, and which of them have one."""
        rows = np.minimum(np.searchsorted(self.patents, patents), len(self.patents) - 1)
        return self.targets[rows].toarray(), self.patents[rows] == patents

    def offsets(self, patents: np.ndarray) -> np.ndarray:
        """The controls' outputs, or a column of zeros."""
        return self.controls(patents) if self.controls else np.zeros((len(patents), 1))

    def log_prior(self) -> np.ndarray:
        counts = np.asarray(self.targets.sum(0)).ravel() + 0.5
        return np.log(counts / counts.sum())


def soft_targets_of(problem: Problem, codes: Codes | None) -> SoftTargets:
    """With `codes`, a CPC task is taught by subclass."""
    if problem.task.column in CPC_COLUMNS and codes:
        return subclass_targets(problem, codes)
    return label_targets(problem)


def label_targets(problem: Problem) -> SoftTargets:
    patents, target = problem.patents("train"), problem.target
    truth, parents = problem.truth(patents), np.arange(len(target.classes))
    if target.classes:
        targets = sparse.identity(len(parents), format="csr")[truth]
    else:
        targets = sparse.csr_matrix((truth[:, None] - target.centre) / target.spread)
    return SoftTargets(patents, targets.astype(np.float32), parents)


def subclass_targets(problem: Problem, codes: Codes) -> SoftTargets:
    """Teach a CPC task by subclass: part of a patent's weight on its main code, the rest on all codes.

    The units are the task's own classes, then the subclasses that are common enough to learn.
    """
    patents = problem.patents("train")
    found, truth = codes(patents), problem.truth(patents)
    names, rows, numbers = found.cat.categories, found.index.to_numpy(), found.cat.codes.to_numpy()
    units = {str(name): number for number, name in enumerate(problem.target.classes)}
    parents = list(units.values())
    if problem.task.column == "cpc_section":
        counts = np.bincount(
            np.unique(rows * len(names) + numbers) % max(1, len(names)), minlength=len(names)
        )
        for code in sorted(code for code in names[counts >= LEAST_PATENTS] if code[0] in units):
            units[code] = len(parents)
            parents.append(units[code[0]])
    known = np.array([units.get(code, units.get(code[0], -1)) for code in names], np.int64)[numbers]
    rows, known = rows[known >= 0], known[known >= 0]
    coded, firsts = np.unique(rows, return_index=True)
    agreeing = np.array(parents)[known[firsts]] == truth[coded]
    main, everyone = truth.copy(), np.arange(len(patents))
    main[coded[agreeing]] = known[firsts[agreeing]]
    # Where the first code is not of the label's class, that class counts as one code more.
    others = np.setdiff1d(everyone, coded[agreeing])
    rows, known = np.append(rows, others), np.append(known, truth[others])
    shares = np.append(np.full(len(patents), MAIN_SHARE), (1 - MAIN_SHARE) / np.bincount(rows)[rows])
    cells = (np.append(everyone, rows), np.append(main, known))
    targets = sparse.csr_matrix((shares, cells), (len(patents), len(parents)), np.float32)
    return SoftTargets(patents, targets, np.array(parents))
