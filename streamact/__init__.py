"""Tells what people are doing from tracker output alone.

Names are imported on first use, so that a tracker that only sends frames never loads numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamact.activity.tree import Activity as Activity
    from streamact.config.site import Site as Site
    from streamact.config.site import load_site as load_site
    from streamact.core.errors import Refusal as Refusal
    from streamact.core.event import Event as Event
    from streamact.core.frame import Frame as Frame
    from streamact.engine import Engine as Engine
    from streamact.hindsight import explain as explain
    from streamact.io.replay import replay as replay
    from streamact.routes.store import load_routes as load_routes
    from streamact.routes.store import save_routes as save_routes
    from streamact.routes.training.train import train_routes as train_routes
    from streamact.sender import Sender as Sender
    from streamact.subscriber import Subscriber as Subscriber

_HOME = {
    "Activity": "activity.tree",
    "Engine": "engine",
    "Event": "core.event",
    "Frame": "core.frame",
    "Refusal": "core.errors",
    "Sender": "sender",
    "Site": "config.site",
    "Subscriber": "subscriber",
    "explain": "hindsight",
    "load_routes": "routes.store",
    "load_site": "config.site",
    "replay": "io.replay",
    "save_routes": "routes.store",
    "train_routes": "routes.training.train",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'streamact' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"streamact.{_HOME[name]}"), name)
    return globals()[name]
