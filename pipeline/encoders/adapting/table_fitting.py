"""The arithmetic of distilling: a table's rows, from a teacher's vectors and the patents' tokens."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import fft, sparse
from torch.nn import functional

from msabert.pipeline.encoders.token_table import damped_counts, token_counts
from msabert.pipeline.encoders.vectors import unit
from msabert.storage.embeddings.tokens import Sequences

LEAST_WEIGHT = 0.3
PENALTY = 0.2
SOLVER_STEPS = 25
LEARNING_RATE = 0.001
SHARPNESS = 5
KEPT_SHARES = (0.5, 0.15)
"""Of the distinct tokens of a pair's short side and of its long side, in each contrastive step."""
LEAST_KEPT = 8
LEAST_USES = 3
"""A token that fewer patents use is treated as unused, so that a table does not give it away."""
PRIOR_DOCUMENTS = 200
"""The vocabulary counts as so many documents, so that a table of few patents serves others too."""


def token_uses(patents: Sequences, vocabulary: int) -> np.ndarray:
    uses = np.bincount(damped_counts(patents, vocabulary).indices, minlength=vocabulary)
    return np.where(uses >= LEAST_USES, uses, 0)


def token_weights(uses: np.ndarray, patents: int) -> np.ndarray:
    """The inverse document frequency of each token, and a little more."""
    return (np.log((1 + patents) / (1 + uses)) + LEAST_WEIGHT).astype(np.float32)


def weighted(counts: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    """Rows of unit length."""
    counts = counts @ sparse.diags(weights)
    lengths = np.sqrt(np.asarray(counts.power(2).sum(1)).ravel())
    return (sparse.diags(1 / np.maximum(lengths, 1e-9)) @ counts).astype(np.float32).tocsr()


def completed(vectors: np.ndarray, known: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The `known` tokens' vectors, and the others' by a regression on the teacher's input rows."""
    inputs, centre = unit(inputs - inputs.mean(0)), vectors.mean(0)
    gram = inputs[known].T @ inputs[known] + np.eye(inputs.shape[1], dtype=np.float32)
    rows = inputs @ np.linalg.solve(gram, inputs[known].T @ (vectors - centre)) + centre
    rows[known] = vectors
    return rows


def fit_to_teacher(
    rows: np.ndarray, uses: np.ndarray, passages: sparse.csr_matrix, targets: np.ndarray
) -> np.ndarray:
    """Ridge regression from weighted counts to the teacher's vectors, shrunk toward `rows`."""
    used = np.intersect1d(passages.indices, np.flatnonzero(uses))
    counts, start = passages[:, used], passages @ rows
    scale = float(np.linalg.norm(start, axis=1).mean()) if len(start) else 1.0
    # Conjugate gradients, for all dimensions at once. Some of a teacher's are constant.
    residual = counts.T @ (scale * targets - start)
    change, direction, size = np.zeros_like(residual), residual.copy(), (residual**2).sum(0)
    for _ in range(SOLVER_STEPS):
        image = counts.T @ (counts @ direction) + PENALTY * direction
        step = size / np.maximum((direction * image).sum(0), 1e-20)
        change += step * direction
        residual -= step * image
        size, before = (residual**2).sum(0), size
        direction = residual + size / np.maximum(before, 1e-20) * direction
    fitted = rows.copy()
    fitted[used] += change
    return fitted


def principal_axes(rows: np.ndarray, documents: sparse.csr_matrix, width: int) -> np.ndarray:
    """(the rows' width, `width`): the directions that hold most of the documents' vectors."""
    vectors = unit(documents @ rows)
    moments = vectors.T @ vectors + PRIOR_DOCUMENTS * rows.T @ rows / np.square(rows).sum()
    return np.linalg.eigh(moments)[1][:, ::-1][:, :width].copy()


def contrast(
    rows: np.ndarray,
    uses: np.ndarray,
    weights: np.ndarray,
    pairs: Iterator[tuple[Sequences, Sequences]],
    seed: int,
    rate: float,
) -> np.ndarray:
    """A step for each batch of pairs, in which each short text learns to pick out its own long one."""
    table, random = torch.tensor(rows), np.random.default_rng([seed, 1])
    table.grad = torch.zeros_like(table)
    optimiser = torch.optim.Adam([table], rate, fused=True)
    for batch in pairs:
        sides = [_thinned(side, share, random) for side, share in zip(batch, KEPT_SHARES, strict=True)]
        counts = token_counts(Sequences.join(sides), len(rows))
        counts.data = weights[counts.indices]
        sums = torch.from_numpy(counts @ table.numpy()).requires_grad_()
        short, long = functional.normalize(sums).chunk(2)
        logits, own = SHARPNESS * short @ long.T, torch.arange(len(short))
        (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)).backward()
        counts.data[uses[counts.indices] == 0] = 0
        table.grad = torch.from_numpy(counts.T @ sums.grad.numpy())  # type: ignore[union-attr]
        optimiser.step()
    return table.numpy()


def mixed(rows: np.ndarray) -> np.ndarray:
    """Rotated, as a network scales each axis to one variance and would magnify the weakest."""
    return fft.dct(rows, norm="ortho")


def distinct(texts: Sequences, vocabulary: int) -> Sequences:
    counts = damped_counts(texts, vocabulary)
    return Sequences(counts.indices, counts.indptr)


def _thinned(texts: Sequences, share: float, random: np.random.Generator) -> Sequences:
    chances = np.maximum(share, LEAST_KEPT / texts.lengths.clip(1))
    kept = random.random(len(texts.ids)) < np.repeat(chances, texts.lengths)
    return Sequences(texts.ids[kept], np.append(0, kept.cumsum())[texts.offsets])
