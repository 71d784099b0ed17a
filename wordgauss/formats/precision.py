"""Format version 2: a table whose vectors are rounded to 16 or 8 bits, and whose file is packed.

Each vector is divided by a scale of its own, so that it fills the range whatever its length.
"""

from typing import Literal

import numpy as np

Precision = Literal["float32", "float16", "int8"]
PACKED_VERSION = 2
ROUNDED = ("means", "spelling")  # each gets a column of scales
_LARGEST = {"float16": 1, "int8": 127}


def scales_name(column: str) -> str:
    return f"{column}_scales"


def rounded(vectors: np.ndarray, precision: Precision) -> tuple[np.ndarray, np.ndarray]:
    """The numbers to store, and each vector's scale."""
    scales = np.maximum(vectors.max(-1), -vectors.min(-1)) / np.float32(_LARGEST[precision])
    numbers = vectors / np.where(scales > 0, scales, 1)[..., None]
    return (numbers.round(out=numbers) if precision == "int8" else numbers).astype(
        precision
    ), scales


def restored(numbers: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return np.multiply(numbers, scales[..., None], dtype=np.float32)
