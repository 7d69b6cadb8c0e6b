"""Events as JSON Lines."""

from collections.abc import Iterable
from typing import BinaryIO

import orjson

from streamact.core.event import Event


def write_events(file: BinaryIO, events: Iterable[Event]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    file.writelines([orjson.dumps(event.as_dict(), option=options) for event in events])
