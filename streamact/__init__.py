"""Tells what people are doing from tracker output alone.

Names are imported on first use, so that a tracker that only sends frames never loads numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamact.activity.tree import Activity as Activity
    from streamact.client import Subscriber as Subscriber
    from streamact.engine import Engine as Engine
    from streamact.errors import Refusal as Refusal
    from streamact.event import Event as Event
    from streamact.frame import Frame as Frame
    from streamact.hindsight import explain as explain
    from streamact.routes.store import load_routes as load_routes
    from streamact.routes.store import save_routes as save_routes
    from streamact.routes.training import train_routes as train_routes
    from streamact.sender import Sender as Sender
    from streamact.settings.site import Site as Site
    from streamact.settings.site import load_site as load_site

_HOME = {
    "Activity": "activity.tree",
    "Engine": "engine",
    "Event": "event",
    "Frame": "frame",
    "Refusal": "errors",
    "Sender": "sender",
    "Site": "settings.site",
    "Subscriber": "client",
    "explain": "hindsight",
    "load_routes": "routes.store",
    "load_site": "settings.site",
    "save_routes": "routes.store",
    "train_routes": "routes.training",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'streamact' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"streamact.{_HOME[name]}"), name)
    return globals()[name]
