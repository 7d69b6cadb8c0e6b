"""Loops over contiguous single-precision arrays, written so that the compiler vectorises them."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from streamact.core.arrays import AnyArray
from streamact.core.compiled.jit import inlined

Singles = NDArray[np.float32]

_MANTISSA_BITS = 23
_ROOT_HALF = np.float32(math.sqrt(0.5)).view(np.int32)
_ONE, _LOG_TWO = np.float32(1), np.float32(math.log(2))
_SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))


@intrinsic  # type: ignore[untyped-decorator]
def flat(_: Any, array: Any) -> Any:
    """In compiled code, view a contiguous array as one row. numba's `reshape` takes 40 ns."""
    row = array.copy(ndim=1)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        old = context.make_array(array)(context, builder, arguments[0])
        new = context.make_array(row)(context, builder)
        populate_array(new, old.data, [old.nitems], [old.itemsize], old.itemsize, None)
        return new._getvalue()

    return (row(array), generate) if array.layout == "C" else None


@inlined
def take_logs(values: Singles) -> None:
    """Replace positive values by their logarithms. numba's own `log` takes one value at a time.

    A value is 2^n m with m near 1, and log m = 2 artanh((m - 1) / (m + 1)), whose series is short.
    """
    every, (a, b, c, d) = flat(values), _SERIES
    for i in range(values.size):
        bits = np.float32(every[i]).view(np.int32)
        n = np.int32(np.int32(bits - _ROOT_HALF) >> _MANTISSA_BITS)
        m = np.int32(bits - (n << _MANTISSA_BITS)).view(np.float32)
        ratio = (m - _ONE) / (m + _ONE)
        square = ratio * ratio
        every[i] = np.float32(n) * _LOG_TWO + ratio * (a + square * (b + square * (c + square * d)))


@inlined
def copy(source: AnyArray, target: AnyArray) -> None:
    old, new = flat(source), flat(target)
    for i in range(source.size):
        new[i] = old[i]
