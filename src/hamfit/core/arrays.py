"""Array types, and their passage to and from JSON."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def to_json(values: ArrayLike) -> Any:
    """Nested lists of floats, with None for every number that JSON cannot hold."""
    numbers = np.asarray(values, dtype=float)
    return np.where(np.isfinite(numbers), numbers.astype(object), np.array(None)).tolist()


def from_json(values: Any) -> Array:
    """The inverse of `to_json`: None becomes NaN."""
    return np.array(values, dtype=float)
