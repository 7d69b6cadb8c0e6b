"""From files and live messages to frames.

Names are imported on first use, so that the sender and a live feed never load polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamact.core.message import BadMessage
    from streamact.io.decoder import Decoder
    from streamact.io.options import ReadOptions, TrackOptions
    from streamact.io.reading import read_frames, read_tracks
    from streamact.io.tables.delimited import read_table
    from streamact.io.tables.labels import read_labels

_HOME = {
    "BadMessage": "wire",
    "Decoder": "decoder",
    "ReadOptions": "options",
    "TrackOptions": "options",
    "read_frames": "reading",
    "read_labels": "tables.labels",
    "read_table": "tables.delimited",
    "read_tracks": "reading",
}
__all__ = [
    "BadMessage",
    "Decoder",
    "ReadOptions",
    "TrackOptions",
    "read_frames",
    "read_labels",
    "read_table",
    "read_tracks",
]


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
