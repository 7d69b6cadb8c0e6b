"""How long to wait for someone whose track has ended.

Each square of ground counts how often those who were lost there came back. Where few do, it is an
exit: nobody is waited for, and a newcomer is not taken for the one who left. On a tracker that
never breaks a track, every square is soon an exit.
"""

from math import floor, log

from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record, record
from streamact.tracking.identity.line_fit import velocity
from streamact.tracking.identity.tracklets import State

SQUARE = record(("i8", "key"), ("f8", "returns", "exits"))
SQUARES = 4096  # A square that collides with another in this table starts afresh.
SQUARE_METRES = 2.0
SQUARE_MEMORY, FEED_MEMORY = 30.0, 200.0  # ends
FEED_WEIGHT = 2.0  # The whole feed's share of returns counts as this many of a square's own ends.
LEAST_SHARE = 0.15  # Where nobody has ever left, even a clean feed may have lost someone.
STANDING = 0.3  # m/s; nobody leaves more slowly
SHOWN_SECONDS = 0.5  # What was seen for less may be a false detection, and is waited for less.
KNOWN_TT = 0.015  # s³; a fit with a smaller `tt` has not shown whether someone stands
EDGE_METRES = 0.4  # from the furthest that a box has been


@step
def wait_for(s: State, end: Record, least_wait: float) -> None:
    """Set when an ended tracklet expires, and how likely it is to be continued."""
    square, feed = _square_of(s, end), s.feed
    share = max((feed.returns + 1) / (feed.returns + feed.exits + 2), LEAST_SHARE)
    odds = (square.returns + FEED_WEIGHT * share) / (square.exits + FEED_WEIGHT * (1 - share))
    vx, vy = velocity(end.recent, 0), velocity(end.recent, 1)
    stands = end.recent.tt > KNOWN_TT and (vx**2 + vy**2) * end.scale**2 < STANDING**2
    end.log_return = 0.0 if stands or feed.restarted else min(log(odds), 0.0)
    ahead = end.smoothed[0] + vx / 2
    end.ended_at_edge = (
        is_at_edge(s, ahead, end.scale) and vx * (2 * ahead - feed.left - feed.right) > 0
    )
    wait = s.parameters.longest_wait + s.parameters.wait_per_log_odds * end.log_return
    shown = min(end.recent.weight / SHOWN_SECONDS, 1.0)
    end.expires = end.t + max(wait * shown, least_wait)


@step
def is_at_edge(s: State, x: float, scale: float) -> bool:
    margin = EDGE_METRES / scale
    return s.feed.axes > 2 and not s.feed.left + margin < x < s.feed.right - margin


@step
def learn(s: State, end: Record, returned: bool) -> None:
    _count(s.feed, returned, FEED_MEMORY)
    _count(_square_of(s, end), returned, SQUARE_MEMORY)


@step
def _count(tally: Record, returned: bool, memory: float) -> None:
    kept = min(memory / (tally.returns + tally.exits + 1), 1.0)
    tally.returns = kept * (tally.returns + returned)
    tally.exits = kept * (tally.exits + (not returned))


@step
def _square_of(s: State, end: Record) -> Record:
    key = floor(end.x / SQUARE_METRES) * 1_000_003 + floor(end.y / SQUARE_METRES)
    square = s.squares[key % SQUARES]
    if square.key != key:
        square.key, square.returns, square.exits = key, 0.0, 0.0
    return square
