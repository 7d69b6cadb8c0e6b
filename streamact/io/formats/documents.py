"""Formats whose messages are JSON documents, of which the plainest is the wire's own map.

A file of such a format is its messages one after another, and is read by the same parser.
"""

import json
from typing import Any

from streamact.core.message import BadMessage, Message
from streamact.io.options import ReadOptions
from streamact.io.tables.times import parse_time
from streamact.io.wire import converted, from_map


class Parser:
    """Turns documents into messages. This one reads the wire's map."""

    name = "streamact"

    def __init__(self, options: ReadOptions) -> None:
        self._options = options

    def parse(self, document: Any) -> list[Message]:
        try:
            return self._messages(document)
        except BadMessage:
            raise
        except KeyError as error:
            raise BadMessage("malformed", f"a {self.name} message needs {error}") from error
        except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
            cause = ascii(str(error)[:80])
            raise BadMessage("malformed", f"not a {self.name} message: {cause}") from error

    def flush(self) -> list[Message]:
        """Give up the frames that were waiting for more of their objects."""
        return []

    def _messages(self, document: Any) -> list[Message]:
        return [converted(from_map(document), self._options.unit, self._options.time_unit)]


def load(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadMessage("undecodable", f"the message is not JSON: {error}") from error


def iso_time(text: str) -> float:
    if (t := parse_time(text)) is None:
        raise ValueError(f"{text[:40]} is no ISO 8601 time")
    return t
