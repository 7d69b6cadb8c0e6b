"""The msgpack form of a tracker's message.

Only a message's shape is checked here. Bad ids, NaN and odd times are passed on, since the engine
skips and counts those row by row.
"""

from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

from streamact.core import limits
from streamact.core.arrays import Floats
from streamact.core.message import (
    METRES,
    SECONDS,
    BadMessage,
    Message,
    check_count,
    check_feed,
    too_many_people,
)


def converted(message: Message, unit: str | None, time_unit: str | None) -> Message:
    """Bring a message's own numbers to metres and seconds."""
    if unit and message.xy is not None:
        if unit not in METRES:
            raise BadMessage("malformed", f"only a table's positions can be read in {unit}")
        message.xy = message.xy / METRES[unit]
    if time_unit:
        message.t /= SECONDS[time_unit]
    return message


def encode(message: Message) -> bytes:
    # These come first, so that a service can drop a frame without reading any further.
    fields: dict[str, Any] = {"t": message.t, "feed": message.feed}
    if message.seq is not None:
        fields["seq"] = message.seq
    fields["ids"] = message.ids if isinstance(message.ids, list) else message.ids.tolist()
    if message.xy is not None:
        fields["x"], fields["y"] = message.xy.T.tolist()
    if message.boxes is not None:
        fields["boxes"] = message.boxes.tolist()
    if message.classes is not None:
        fields["classes"] = message.classes
    if message.scores is not None:
        fields["scores"] = message.scores.tolist()
    return msgpack.packb(fields, default=_plain)


def decode(payload: bytes) -> Message:
    check_size(payload)
    try:
        fields = msgpack.unpackb(payload, max_array_len=4 * limits.MAX_PEOPLE, max_map_len=1000)
    except Exception as error:  # msgpack raises several unrelated types
        if "max_array_len" in str(error):
            raise too_many_people() from error
        hint = " (it looks like JSON: see --format)" if payload.startswith(b"{") else ""
        raise BadMessage("undecodable", f"the message is not one msgpack map{hint}") from error
    return from_map(fields)


def from_map(fields: Any) -> Message:
    """Read the wire's map, however it was carried."""
    if not isinstance(fields, Mapping):
        raise BadMessage("undecodable", f"the message is a {type(fields).__name__}, not a map")
    t, ids = fields.get("t"), fields.get("ids")
    if not isinstance(t, int | float) or isinstance(t, bool):
        raise BadMessage("malformed", "`t` must be a number of seconds")
    if type(ids) is not list:
        raise BadMessage("malformed", "`ids` must be a list")
    count = check_count(len(ids))
    message = Message(float(t), ids, feed=check_feed(fields.get("feed")))
    if fields.get("x") is not None or fields.get("y") is not None:
        message.xy = np.empty((count, 2))
        message.xy[:, 0] = _numbers(fields, "x", count)
        message.xy[:, 1] = _numbers(fields, "y", count)
    if fields.get("boxes") is not None:
        message.boxes = _numbers(fields, "boxes", count, 4)
    if count and message.xy is None and message.boxes is None:
        raise BadMessage("malformed", "the message has neither `x` and `y` nor `boxes`")
    if fields.get("scores") is not None:
        message.scores = _numbers(fields, "scores", count)
    if (classes := fields.get("classes")) is not None:
        usable = type(classes) is list and set(map(type, classes)) <= {str, int, float, type(None)}
        if not usable or len(classes) != count:
            raise BadMessage("malformed", f"`classes` must be a list of {count} names or numbers")
        message.classes = classes
    if (seq := fields.get("seq")) is not None:
        if type(seq) is not int:
            raise BadMessage("malformed", "`seq` must be an integer")
        message.seq = seq
    return message


def check_size(payload: bytes) -> None:
    if len(payload) > limits.MAX_MESSAGE_BYTES:
        raise BadMessage(
            "too_large",
            f"the message has {len(payload):,} bytes; the limit is {limits.MAX_MESSAGE_BYTES:,}",
        )


def _numbers(fields: Mapping[str, Any], key: str, *shape: int) -> Floats:
    values = fields.get(key)
    if type(values) is list and len(values) == shape[0]:
        try:
            array = np.array(values, np.float64) if values else np.empty(shape)
        except TypeError, ValueError, OverflowError:
            pass
        else:
            if array.shape == shape:
                return array
    what = "numbers" if len(shape) == 1 else "[left, top, right, bottom]"
    raise BadMessage("malformed", f"`{key}` must be a list of {shape[0]} {what}, one for each id")


def _plain(value: Any) -> Any:
    """Turn a numpy scalar, or an integer too long for msgpack, into something that it packs."""
    return value.item() if isinstance(value, np.generic) else str(value)
