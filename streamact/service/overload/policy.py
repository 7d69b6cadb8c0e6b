"""What a feed gives up under overload, step by step, and when it is given back."""

import math
import random
from bisect import bisect
from enum import IntEnum

# No thinned frame waits longer. Where there are alerts to lose, late is better than never.
HOPELESS_SECONDS, HOPELESS_WITH_RULES = 5.0, 15.0
THINNED_SECONDS = 0.39  # thinning keeps a frame this often, in the feed's own time
# If thinned frames still lag, effort is halved at each of these lags, and then so are the frames,
# which a line needs most. The lag has to last, since a passing one is better waited out.
LESS_EFFORT_AT, FEWER_FRAMES_AT, LAG_MEMORY_SECONDS = (2.0, 4.0), (8.0, 11.0), 5.0
LONGEST_HOLD_SECONDS = 30.0
FIRST_BREADTH = 1 / 16


class Level(IntEnum):
    """Each level also gives up what those below it do."""

    NONE = 0
    NOTICED = 1  # one bad look changes nothing
    HALF_EFFORT = 2
    QUARTER_EFFORT = 3
    THIN = 4  # most frames are dropped
    FOCUS = 5  # and the models leave out those whom no rule is about


class Policy:
    def __init__(self, highest: Level) -> None:
        self.level = Level.NONE
        self.breadth = 1.0  # as for `Engine`
        self.hopeless = HOPELESS_WITH_RULES if highest == Level.FOCUS else HOPELESS_SECONDS
        self._highest = highest
        self._usual_lag = self._lasting_lag = 0.0
        self._hold = 1.0
        self._held_until = -math.inf

    @property
    def thinning(self) -> bool:
        return self.level >= Level.THIN

    @property
    def effort(self) -> float:
        if self.thinning:
            return 0.25 / (1 << bisect(LESS_EFFORT_AT, self._lasting_lag))
        return {Level.HALF_EFFORT: 0.5, Level.QUARTER_EFFORT: 0.25}.get(self.level, 1.0)

    @property
    def frame_step(self) -> float:
        """The least time between two frames that reach the engine."""
        return self.thinning * THINNED_SECONDS * (1 << bisect(FEWER_FRAMES_AT, self._lasting_lag))

    def observe(self, lag: float, elapsed: float) -> None:
        self._usual_lag += (lag - self._usual_lag) * -math.expm1(-elapsed / LAG_MEMORY_SECONDS)
        self._lasting_lag = min(lag, self._usual_lag)

    def press(self, now: float, severe: bool) -> None:
        """Go up one level. Under a `severe` overload the milder ones would only waste time."""
        if self.level == self._highest and self.breadth in (0, 1):
            return
        level = self.level + 1
        if severe and self.level:
            level = Level.FOCUS if level > Level.QUARTER_EFFORT else Level.QUARTER_EFFORT
        self.level = Level(min(level, self._highest))
        if self.level == Level.FOCUS:
            self.breadth = 0.0
        if self.thinning:
            # Going back too soon loses frames, so it is tried ever less often, and not by all
            # feeds at once.
            self._hold = min(2 * self._hold, LONGEST_HOLD_SECONDS)
            self._held_until = now + self._hold * random.uniform(0.5, 1)

    def relax(self, now: float, lighter: bool) -> None:
        """Give a little back. A feed that is not `lighter` than it was must wait its turn."""
        if now > self._held_until + LONGEST_HOLD_SECONDS:
            self._hold = 1.0
        if self.thinning and now < self._held_until and not lighter:
            return
        # Taking a whole crowd back costs seconds of full effort, so a failed try has to be small.
        self.breadth = min(max(2 * self.breadth, FIRST_BREADTH), 1.0)
        if self.breadth == 1:
            self.level = Level(max(self.level - 1, Level.NONE))
