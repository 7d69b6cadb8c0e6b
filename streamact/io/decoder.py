"""Reads live messages in any format."""

from streamact.core.errors import Refusal
from streamact.core.message import BadMessage, Message
from streamact.io import wire
from streamact.io.formats import format_name, new_parser, row_source
from streamact.io.formats.documents import load
from streamact.io.options import ReadOptions


class Decoder:
    """The default format is the wire's msgpack. In a format of rows, a message is a small file."""

    def __init__(self, options: ReadOptions | None = None) -> None:
        self._options = options or ReadOptions()
        name = format_name(self._options.format)
        if name == "ultralytics":
            raise Refusal("Ultralytics results have no clock: send them with streamact.Sender")
        self._parser = new_parser(self._options)
        self._rows = None if self._parser or name == "table" else row_source(name)

    def decode(self, payload: bytes) -> list[Message]:
        """Return the frames that this message completes, or raise BadMessage."""
        options = self._options
        if self._parser is None and self._rows is None:
            return [wire.converted(wire.decode(payload), options.unit, options.time_unit)]
        wire.check_size(payload)
        if self._parser:
            return self._parser.parse(load(payload))
        try:
            return self._frames_of_rows(payload)
        except BadMessage:
            raise
        except Refusal as error:
            raise BadMessage("malformed", str(error)) from error

    def flush(self) -> list[Message]:
        """Return the frames still being gathered. Call it when the feed pauses or ends."""
        return self._parser.flush() if self._parser else []

    def _frames_of_rows(self, payload: bytes) -> list[Message]:
        from streamact.io.tables.framing import messages_of
        from streamact.io.tables.ordering import whole_frames

        assert self._rows is not None
        blocks = (rows for rows in self._rows(payload, self._options) if len(rows))
        return [message for rows in whole_frames(blocks) for message in messages_of(rows)]
