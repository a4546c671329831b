"""Cut chunks, sorted longest first, into batches."""

import numpy as np

# A CPU is fastest when a batch stays in its caches, a GPU when a batch fills it.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 65536}
SHORTEST_SHARE = 0.95
"""On a CPU, how short a chunk may be beside the longest of its batch."""
PADDING_TOKENS = 2048
"""On a GPU, the padding that costs about as much as one batch more."""


def batch_ends(lengths: np.ndarray, budget: int, device: str) -> list[int]:
    """Where each batch ends. With its padding, a batch of several chunks keeps within `budget`."""
    take, ends = _gpu_batch if device == "cuda" else _cpu_batch, [0]
    while (start := ends[-1]) < len(lengths):
        fitting = lengths[start : start + max(1, budget // int(lengths[start]))]
        ends.append(start + take(fitting, budget))
    return ends[1:]


def _cpu_batch(lengths: np.ndarray, budget: int) -> int:
    return int((lengths >= lengths[0] * SHORTEST_SHARE).sum())


def _gpu_batch(lengths: np.ndarray, budget: int) -> int:
    """Few and large batches. Many equal chunks go alone, as attention is quicker without a mask."""
    padding = (lengths[0] - lengths).cumsum()
    equal = int((padding == 0).sum())
    return equal if equal * lengths[0] >= budget // 4 else int((padding <= PADDING_TOKENS).sum())
