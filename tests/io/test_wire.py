import json
import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.config.feeds import FeedSettings
from streamact.core import limits
from streamact.core.message import BadMessage
from streamact.io.decoder import Decoder
from streamact.io.formats import NAMES
from streamact.io.options import ReadOptions
from streamact.io.wire import decode, encode
from streamact.tracking.ground.intake import Intake

GOOD = {"t": 1772359200.04, "ids": [3, "a"], "x": [0, 0.6], "y": [1, 1.1], "feed": "hall", "seq": 9}
CAUSES = {"undecodable", "malformed", "bad_feed", "too_large", "too_many_people"}
quick = settings(derandomize=True, deadline=None, max_examples=150)


def test_a_message_survives_the_wire():
    assert msgpack.unpackb(encode(decode(msgpack.packb(GOOD)))) == GOOD


def test_dirty_rows_are_left_for_the_engine():
    message = decode(msgpack.packb(GOOD | {"t": np.nan, "ids": [None, -1], "x": [None, np.inf]}))
    assert message.ids == [None, -1] and np.isnan([message.t, message.xy[0, 0]]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t": "noon"}, "malformed"),
        ({"ids": {"3": 1}}, "malformed"),
        ({"y": [1]}, "malformed"),
        ({"x": None, "y": None}, "malformed"),
        ({"boxes": [[0, 0, 1], [0, 0, 1]]}, "malformed"),
        ({"classes": [[0], [0]]}, "malformed"),
        ({"seq": 1.5}, "malformed"),
        ({"feed": "a\nb"}, "bad_feed"),
        ({"feed": "a" * (limits.MAX_FEED_NAME_LENGTH + 1)}, "bad_feed"),
        ({"ids": [0] * (limits.MAX_PEOPLE + 1)}, "too_many_people"),
        ({"ids": [0] * (5 * limits.MAX_PEOPLE)}, "too_many_people"),
        ({"extra": bytes(limits.MAX_MESSAGE_BYTES)}, "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_a_bad_message_has_a_cause(change, cause):
    with pytest.raises(BadMessage) as caught:
        decode(msgpack.packb(GOOD | change))
    assert pickle.loads(pickle.dumps(caught.value)).cause == cause


def take(format, payload):
    """A payload either gives frames of consistent shape, or is refused for a known cause."""
    decoder = Decoder(ReadOptions(format, fps=25))
    try:
        messages = decoder.decode(payload) + decoder.flush()
    except BadMessage as error:
        assert error.cause in CAUSES and str(error).isprintable()
        return
    for message in messages:
        for ground in ({"scale": 0.01}, {}):
            if ground or message.xy is not None:
                frame = Intake(FeedSettings(min_score=0.5, **ground)).rows(message)
                assert np.size(frame.xy) == 2 * len(frame.ids)
        assert len(decode(encode(message)).ids) == len(message.ids)


@quick
@given(st.sampled_from([name for name in NAMES if name != "ultralytics"]), st.binary(max_size=60))
def test_arbitrary_bytes(format, payload):
    take(format, payload)


@quick
@given(st.integers(0, 70), st.binary(max_size=3), st.integers(0, 3))
def test_a_good_message_with_some_bytes_changed(place, new, gone):
    payload = msgpack.packb(GOOD)
    take("table", payload[:place] + new + payload[place + gone :])


ATOMS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text("a|1")
VALUES = ATOMS | st.lists(ATOMS | st.lists(ATOMS, max_size=4), min_size=2, max_size=2)


@quick
@given(st.dictionaries(st.sampled_from([*GOOD, "boxes", "classes", "scores"]), VALUES, max_size=2))
def test_arbitrary_values_in_the_right_keys(change):
    take("table", msgpack.packb(GOOD | change))
    take("json", json.dumps(GOOD | change).encode())


@quick
@given(st.sampled_from(["id", "type", "translation", "confidence", "bbox", "person"]), VALUES)
def test_arbitrary_values_in_a_trackers_objects(key, value):
    box = dict.fromkeys(("topleftx", "toplefty", "bottomrightx", "bottomrighty"), 1)
    item = {"id": "4", "translation": [1, 2, 0], "bbox": box, key: value}
    stamps = dict.fromkeys(("timestamp", "@timestamp"), "2026-03-01T10:00:00Z")
    take("scenescape", json.dumps(stamps | {"objects": [item]}).encode())
    take("deepstream", json.dumps(stamps | {"object": item, "sensor": {"id": "a"}}).encode())
    take("deepstream", json.dumps(stamps | {"objects": value}).encode())
