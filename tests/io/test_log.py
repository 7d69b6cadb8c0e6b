import logging

from streamact.io.log import QUIET_SECONDS, ThrottledLog


def test_repeated_trouble_is_logged_at_a_bounded_rate_and_as_one_line(caplog):
    now = 0.0
    throttled = ThrottledLog(logging.getLogger("streamact.test"), clock=lambda: now)
    for _ in range(1000):
        throttled.warn("cause", "bad\n\x1b[2J")
    throttled.warn("another", "worse")
    now = QUIET_SECONDS
    throttled.warn("cause", "bad")
    assert caplog.messages == [r"bad\n\x1b[2J", "worse", "bad (and 999 more like it)"]
