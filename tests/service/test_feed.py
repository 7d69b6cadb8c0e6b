"""A feed and its engine, with no socket between them."""

import logging
import tomllib

import pytest

from streamact.config.site import Site
from streamact.engine import Engine
from streamact.io.wire import from_map
from streamact.service.envelope import Parcel
from streamact.service.feed import Feed
from streamact.service.log import QUIET_SECONDS, Repeats
from streamact.service.overload.backlog import Room
from streamact.service.workers import Engines
from tests.service.scenes import RULE, huddle
from tests.serving import check_life_cycles

SITE = Site.model_validate(tomllib.loads(RULE))


def run(engines, feed, frames, now=0.0, close=None):
    for frame in frames:
        message = from_map(frame)
        feed.receive(Parcel(message, message, 1), Room(), now)
    (report,) = engines.run([feed.order(now, 10**6, close)])
    return [event | {"run": "only"} for event in feed.absorb(report, now)]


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
    repeats = Repeats(logging.getLogger("streamact.test"), lambda: now)
    for _ in range(1000):
        repeats.warn("hall", "cause", "bad\n\x1b[2J")
    repeats.warn("hall", "another", "worse")
    now = QUIET_SECONDS
    repeats.warn("hall", "cause", "bad")
    assert caplog.messages == [
        r"feed 'hall': bad\n\x1b[2J",
        "feed 'hall': worse",
        "feed 'hall': bad (and 999 more like it)",
    ]


def test_a_feed_heard_during_a_long_turn_is_not_idle_for_less_than_no_time():
    feed = Feed("hall", SITE, 0.0)
    run(Engines(SITE, None, 0), feed, huddle(), now=5.0)
    assert feed.read(now=4.0).state["health"]["idle_seconds"] == 0
