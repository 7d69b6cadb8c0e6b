"""Tells what people are doing from tracker output alone.

Names are imported on first use, so that a tracker that only sends frames never loads numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamact.errors import Refusal
    from streamact.event import Event
    from streamact.frame import Frame

_HOME = {
    "Event": "event",
    "Frame": "frame",
    "Refusal": "errors",
}
__all__ = ["Event", "Frame", "Refusal"]


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'streamact' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"streamact.{_HOME[name]}"), name)
    return globals()[name]
