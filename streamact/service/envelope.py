"""Finds out which feed a message is for, and when, at the least cost."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgpack

from streamact.core.message import Message
from streamact.io.decoder import Decoder
from streamact.io.options import ReadOptions
from streamact.io.wire import check_size, from_map

_OVERHEAD_BYTES = 2048
_LARGE_BYTES = 4096  # about two hundred people


class Envelope(NamedTuple):
    header: Message  # its t, feed and seq
    content: Message | bytes
    size: int


class EnvelopeReader:
    """Leaves a large frame for its engine to decode, as it may be dropped or go to a worker."""

    def __init__(self, reading: ReadOptions) -> None:
        self._decoder = Decoder(reading)
        self._plain = reading == ReadOptions()

    def read(self, payload: bytes) -> list[Envelope]:
        """Return the frames that this message completes, or raise BadMessage."""
        size = size_of(payload)
        if self._plain and len(payload) > _LARGE_BYTES:
            check_size(payload)
            with suppress(Exception):  # the decoder will name the fault
                return [Envelope(_header(payload), payload, size)]
        messages = self._decoder.decode(payload)
        return [Envelope(message, message, size // len(messages)) for message in messages]

    def flush(self) -> list[Envelope]:
        """Return the frames still being gathered."""
        return [Envelope(message, message, _OVERHEAD_BYTES) for message in self._decoder.flush()]


def size_of(payload: bytes) -> int:
    """Return the memory that a message takes while it waits."""
    return len(payload) + _OVERHEAD_BYTES


def _header(payload: bytes) -> Message:
    unpacker = msgpack.Unpacker(max_buffer_size=len(payload), max_array_len=0, max_map_len=0)
    unpacker.feed(payload)
    fields: dict[str, Any] = {"ids": []}
    for _ in range(min(unpacker.read_map_header(), 1000)):
        if (key := unpacker.unpack()) in ("t", "feed", "seq"):
            fields[key] = unpacker.unpack()
            if len(fields) == 4:
                break
        else:
            unpacker.skip()
    return from_map(fields)
