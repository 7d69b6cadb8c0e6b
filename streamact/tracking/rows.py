"""The check of a frame's structure, made before anything depends on the frame."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamact.arrays import Bools, Floats, Ints
from streamact.errors import Refusal
from streamact.frame import Frame
from streamact.limits import MAX_ID_LENGTH, MAX_PEOPLE

Ids = list[Any] | Ints


class Rows(NamedTuple):
    """A frame of the right shapes and types. Its values may still be dirty."""

    t: float
    ids: Ids
    xy: Floats  # (n, 2), C-contiguous
    is_person: Bools  # (n,), or empty when all are


_ALL_PEOPLE = np.empty(0, np.bool_)


def rows_of(frame: Frame) -> Rows:
    """Copy a frame, since the caller may reuse its buffers, or raise `Refusal`."""
    if not isinstance(frame, Frame):
        raise Refusal(f"expected a Frame, not {type(frame).__name__}")
    ids = _ids(frame.ids)
    xy = _positions(frame.xy, len(ids))
    return Rows(_time(frame.t), ids, xy, _flags(frame.is_person, len(ids)))


def _time(t: object) -> float:
    if type(t) is float:
        return t
    if isinstance(t, bool) or not isinstance(t, Real):
        raise Refusal(f"t must be a number of seconds, not {type(t).__name__}")
    try:
        return float(t)
    except OverflowError:
        return np.inf


def _ids(given: Any) -> Ids:
    try:
        if isinstance(given, str | bytes | Mapping | Set):
            raise TypeError
        count = len(given)
    except TypeError:
        raise Refusal(f"ids must be a list or an array, not {type(given).__name__}") from None
    if count > MAX_PEOPLE:
        raise Refusal(f"a frame has {count:,} ids, and the limit is {MAX_PEOPLE:,}")
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind == "i":
        return given.astype(np.int64)
    ids = given.tolist() if hasattr(given, "tolist") else list(given)
    kinds = set(map(type, ids))
    for kind in kinds:
        if kind is bool or not issubclass(
            kind, int | str | float | np.integer | np.floating | None
        ):
            raise Refusal(f"an id must be an integer or a string, not {kind.__name__}")
        if issubclass(kind, str):
            names = ids if len(kinds) == 1 else [id for id in ids if type(id) is kind]
            if (longest := max(map(len, names))) > MAX_ID_LENGTH:
                raise Refusal(f"an id has {longest:,} characters, and the limit is {MAX_ID_LENGTH}")
    return ids


def _positions(given: Any, count: int) -> Floats:
    try:
        xy = np.array(given, np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        raise Refusal("xy must hold numbers, one [x, y] for each id") from None
    if xy.shape == (count, 2):
        return xy
    if count == xy.size == 0:
        return np.empty((0, 2))
    raise Refusal(f"xy has shape {xy.shape}, but {count} ids need ({count}, 2)")


def _flags(given: Any, count: int) -> Bools:
    if given is None:
        return _ALL_PEOPLE
    try:
        flags = np.asarray(given)
        if flags.shape != (count,) or (count and flags.dtype.kind not in "biu"):
            raise ValueError
    except ValueError:
        raise Refusal(f"is_person must hold True or False for each of the {count} ids") from None
    return flags.astype(np.bool_)
