"""Sets of ticks as bit masks. Bit k is the tick of age k, so bit 0 is now.

Edge k lies between ages k - 1 and k, and the ages from `new` up to but not including `old` lie
between edges `new` and `old`.
"""

from typing import Any

from numba import int64
from numba.extending import intrinsic, overload

from streamact.core.compiled.jit import step


@step
def between(new: int, old: int) -> int:
    return (1 << old) - (1 << new)


@step
def edges(ticks: int) -> int:
    """The edges at which a set of ticks begins or ends."""
    return ticks ^ (ticks << 1)


@step
def inner_edges(ticks: int) -> int:
    """The edges that have one of these ticks on either side."""
    return ticks & (ticks << 1)


@intrinsic  # type: ignore[untyped-decorator]
def _population(typing: Any, bits: Any) -> tuple[Any, Any]:
    return int64(int64), lambda context, builder, signature, given: builder.ctpop(given[0])


def count(bits: int) -> int:
    return int(bits).bit_count()


@overload(count, strict=False)  # type: ignore[untyped-decorator]
def _compiled_count(bits: Any) -> Any:
    """Compiled code counts with the processor's own instruction."""
    return lambda bits: _population(bits)


@step
def lowest(bits: int) -> int:
    return count((bits & -bits) - 1)


@step
def nth(bits: int, n: int) -> int:
    for _ in range(n):
        bits &= bits - 1
    return lowest(bits)


@step
def next_above(bits: int, position: int) -> int:
    return lowest(bits & -(2 << position))


@step
def has(bits: int, position: int) -> bool:
    return (bits >> position) & 1 == 1
