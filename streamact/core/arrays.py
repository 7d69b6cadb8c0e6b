"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
AnyArray = NDArray[Any]


def grown(array: AnyArray, rows: int, fill: Any = None) -> AnyArray:
    """Return a copy of `array` with `rows` rows, the new ones set to `fill`.

    Without one they are zeros, and take no memory until they are used.
    """
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    if array.dtype.names:  # as bytes, since numpy copies records field by field
        larger.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
    else:
        larger[: len(array)] = array
    if fill is not None:
        larger[len(array) :] = fill
    return larger
