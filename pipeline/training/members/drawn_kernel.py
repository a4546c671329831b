"""A kernel model without its patents.

Its landmarks are training patents, and its weights give their labels away. Here they become points
that are drawn around the centres of groups, with the weights that come closest to the same function.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg

from msabert.pipeline.embedding.vectors import unit
from msabert.pipeline.models.sections import LEAST_GROUP
from msabert.pipeline.training.data.controls import CPC_COLUMNS
from msabert.pipeline.training.members.kernel import Kernel, Landmarks
from msabert.pipeline.training.members.member import Tensors
from msabert.storage.runs.runs import Run

FEWEST_POINTS, MOST_POINTS, POINTS_A_PATENT = 256, 4096, 4
POWER_STEPS = 10
JITTER, PENALTY = 1e-3, 0.1


def without_patents(run: Run) -> Tensors:
    """The run's weights, of which none is a patent's own."""
    tensors = run.weights()
    if f"{Kernel.name}.weight" not in tensors:
        return tensors
    kernel = Kernel.load(run.config, tensors)
    if (old := kernel.landmarks).drawn[0]:
        return tensors
    new = replace(old, points=_drawn(old.points), drawn=np.array([True]))
    weight = _closest(old, new, kernel.readout.weight, run.config.target.task.column in CPC_COLUMNS)
    readout = replace(kernel.readout, weight=np.ascontiguousarray(weight, np.float32))
    return tensors | Kernel(readout, None, new).tensors()


def _closest(old: Landmarks, new: Landmarks, weight: np.ndarray, public: bool) -> np.ndarray:
    """The projection onto the new points, which keeps little of any one patent's label.

    For `public` labels, a regression on the old points does better, as it keeps more of them.
    """
    among, between = new.kernel(new.points), old.kernel(new.points)
    among.flat[:: len(among) + 1] += JITTER
    factor = linalg.cho_factor(among.astype(np.float64), overwrite_a=True)
    if not public:
        return linalg.cho_solve(factor, between @ weight)
    projected = linalg.cho_solve(factor, between).astype(np.float32)
    system = between.T @ projected + PENALTY * np.eye(len(weight), dtype=np.float32)
    return projected @ linalg.solve(system, old.kernel(old.points) @ weight + PENALTY * weight)


def _drawn(patents: np.ndarray) -> np.ndarray:
    """They scatter around each centre as all patents do around theirs."""
    groups, count = (
        list(_groups(patents)),
        np.clip(POINTS_A_PATENT * len(patents), FEWEST_POINTS, MOST_POINTS),
    )
    centres = np.array([group.mean(0) for group in groups])
    apart = np.vstack([group - centre for group, centre in zip(groups, centres, strict=True)])
    variances, axes = np.linalg.eigh(apart.T.astype(np.float64) @ apart / len(apart))
    noise = (
        np.random.default_rng(0).normal(size=(count, len(axes))) * np.sqrt(variances.clip(0)) @ axes.T
    )
    return unit(centres[np.arange(count) % len(centres)] + noise).astype(np.float32)


def _groups(patents: np.ndarray) -> Iterator[np.ndarray]:
    """Halve them along their widest axis, for as long as both halves are large enough."""
    if len(patents) < 2 * LEAST_GROUP:
        yield patents
        return
    apart = patents - patents.mean(0)
    scores = apart @ apart[0]
    for _ in range(POWER_STEPS):
        scores = apart @ unit(scores @ apart)
    for half in np.array_split(np.argsort(scores, kind="stable"), 2):
        yield from _groups(patents[half])
