"""The engine: frames in, events out. It opens no file or socket and reads no clock."""

from streamact.engine.engine import Engine
from streamact.engine.models import COLUMNS
from streamact.engine.warm_up import warm_up

__all__ = ["COLUMNS", "Engine", "warm_up"]
