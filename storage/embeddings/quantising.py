"""int8 rows. Each run of 64 values has its own scale, since encoders have a few huge dimensions."""

import math

import numpy as np

GROUP = 64


def scale_count(width: int) -> int:
    return width // math.gcd(width, GROUP)


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return int8 values (rows, width) and float16 scales (rows, groups)."""
    count, width = rows.shape
    groups = scale_count(width)
    values = rows.astype(np.float32).reshape(count, groups, width // groups)
    scales = np.maximum(np.abs(values).max(axis=2) / 127, 1e-4).astype(np.float16)
    values /= scales[:, :, None]
    return np.rint(values).clip(-127, 127).astype(np.int8).reshape(count, width), scales


def restore(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    spread = np.repeat(scales.astype(np.float32), values.shape[1] // scales.shape[1], axis=1)
    return (values * spread).astype(np.float16)
