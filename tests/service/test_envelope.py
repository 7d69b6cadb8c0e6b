"""Reading only a large frame's header must agree with reading all of it."""

import msgpack
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.core.message import BadMessage
from streamact.io.options import ReadOptions
from streamact.io.wire import decode
from streamact.service.envelope import EnvelopeReader

CROWD = {"ids": list(range(300)), "x": [0.5] * 300, "y": [1.5] * 300}
ANYTHING = st.sampled_from([None, True, 7, 2.5, "hall", "a\nb", b"t", [1], {"t": 1}])


def outcome(read, payload):
    try:
        message = read(payload)
    except BadMessage as bad:
        return bad.cause
    return message.t, message.feed, message.seq


def as_served(payload):
    (envelope,) = EnvelopeReader(ReadOptions()).read(payload)
    assert envelope.content is payload
    whole = decode(envelope.content)
    assert (whole.t, whole.feed, whole.seq) == outcome(lambda _: envelope.header, payload)
    return whole


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from(["t", "feed", "seq", "x", "more", 5]), ANYTHING, max_size=2),
    st.sampled_from([0, 0, 0, 1, 500]),
    st.sampled_from([{}, {"t": 1.0, "feed": "gate", "seq": 3}]),
)
def test_a_large_frame_gets_the_same_heading_or_the_same_refusal(changes, cut, first):
    payload = msgpack.packb(first | CROWD | {"t": 1.0} | changes)
    payload = payload[: len(payload) - cut]
    assert outcome(as_served, payload) == outcome(decode, payload)
