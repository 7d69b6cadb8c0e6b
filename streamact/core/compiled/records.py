"""Structured arrays, in which compiled code keeps its state."""

from typing import Any

import numpy as np

Record = Any  # one element of a structured array, or such an array
NOBODY = -1


def record(*groups: tuple[Any, ...]) -> np.dtype[Any]:
    """Build a structured type from groups of (type, names...)."""
    fields = [(name, kind) for kind, *names in groups for name in names]
    return np.dtype((np.record, np.dtype(fields, align=True)))
