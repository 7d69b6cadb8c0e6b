"""A feed and its engine, with no socket between them."""

import logging
import tomllib

import pytest

from streamact.config.site import Site
from streamact.engine import Engine
from streamact.io.log import QUIET_SECONDS, ThrottledLog
from streamact.io.wire import from_map
from streamact.service.envelope import Envelope
from streamact.service.feed import Feed
from streamact.service.overload.backlog import Quota
from streamact.service.workers import Engines
from tests.service.scenes import RULE, huddle
from tests.serving import check_life_cycles

SITE = Site.model_validate(tomllib.loads(RULE))


def run(engines, feed, frames, now=0.0, close=None):
    for frame in frames:
        message = from_map(frame)
        feed.receive(Envelope(message, message, 1), Quota(), now)
    (result,) = engines.run([feed.task(now, 10**6, close)])
    return [event | {"run": "only"} for event in feed.take_result(result, now)]


@pytest.mark.parametrize("fault", ["raises", "vanishes"])
def test_a_lost_engine_is_replaced_without_reusing_a_seq_or_an_id(fault, monkeypatch):
    engines, feed = Engines(SITE, None, 0), Feed("hall", SITE, 0.0)
    events = run(engines, feed, huddle())
    if fault == "raises":
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "push", lambda *_: 1 / 0)
            events += run(engines, feed, huddle(6, seconds=0.5))
    else:
        engines = Engines(SITE, None, 0)
    events += run(engines, feed, huddle(7))
    reading = feed.read(0.0)
    events += run(engines, feed, [], close="closed")

    check_life_cycles(events)
    ends = [e["reason"] for e in events if (e["type"], e["change"]) == ("alert", "end")]
    assert ends == ["engine_lost", "closed"]
    assert reading.restarts == 1
    assert reading.state["health"]["dropped"] == (5 if fault == "raises" else 0)


def test_a_feed_whose_every_frame_is_refused_counts_as_silent():
    engines, feed = Engines(SITE, None, 0), Feed("hall", SITE, 0.0)
    run(engines, feed, huddle())
    feed.review(600.0)
    events = run(engines, feed, [{"t": 7, "ids": [1], "boxes": [[0, 0, 9, 9]]}], now=600.0)
    assert [e["reason"] for e in events if e["type"] == "alert"] == ["silent"]


def test_repeated_trouble_is_logged_at_a_bounded_rate_and_as_one_line(caplog):
    now = 0.0
    throttled = ThrottledLog(logging.getLogger("streamact.test"), clock=lambda: now)
    for _ in range(1000):
        throttled.warn("cause", "bad\n\x1b[2J")
    throttled.warn("another", "worse")
    now = QUIET_SECONDS
    throttled.warn("cause", "bad")
    assert caplog.messages == [
        r"bad\n\x1b[2J",
        "worse",
        "bad (and 999 more like it)",
    ]


def test_a_feed_heard_during_a_long_turn_is_not_idle_for_less_than_no_time():
    feed = Feed("hall", SITE, 0.0)
    run(Engines(SITE, None, 0), feed, huddle(), now=5.0)
    assert feed.read(now=4.0).state["health"]["idle_seconds"] == 0
