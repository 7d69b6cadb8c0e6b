"""What a feed gives up under overload, step by step, and when it is given back."""

import math
import random
from enum import IntEnum

from streamact.config.site import Site
from streamact.core.budget import FULL
from streamact.service.overload.needs import budget_for, dear_needs

# Rules are given up only past this lag, since a shorter one is better waited out. Each step
# gets a few seconds in which to show that the backlog is shrinking.
LONG_LAG_SECONDS, TRIAL_SECONDS = 5.0, 3.0
# No frame waits longer. Where there are alerts to lose, late is better than never.
MAX_LAG_SECONDS, MAX_LAG_WITH_RULES = 5.0, 15.0
GAP_MEMORY_SECONDS = 2 * MAX_LAG_WITH_RULES  # by when the engine has come to a gap, and passed it
LONGEST_HOLD_SECONDS = 30.0
FIRST_BREADTH = 1 / 16
# Thinning keeps a frame for each of the model's ticks, despite jitter, or at last for every other.
THINNED_SECONDS, SPARSE_SECONDS = 0.39, 0.79


class Level(IntEnum):
    """Each level also gives up what those below it do."""

    NONE = 0
    NOTICED = 1  # one bad review changes nothing
    HALF_EFFORT = 2
    QUARTER_EFFORT = 3
    THIN = 4  # most frames are dropped
    FOCUS = 5  # the models follow only those whom the rules need, and then rules are given up


_EFFORT = {Level.NONE: 1.0, Level.NOTICED: 1.0, Level.HALF_EFFORT: 0.5}


class Policy:
    """Turns a backlog's verdicts into the engine's `budget`."""

    def __init__(self, site: Site, feed: str) -> None:
        self.level = Level.NONE
        self.budget = FULL
        self._feed = feed
        self._breadth = 1.0
        self._given_up = 0  # how many of the rules' needs; one more than all makes frames sparse
        self._trial = -math.inf, 0  # when the last step began, and the backlog's length then
        self._gap_at = self._held_until = -math.inf
        self._hold = 1.0
        self.reload(site)

    def reload(self, site: Site) -> None:
        self._site = site
        self._highest = Level.QUARTER_EFFORT if site.service.pull else Level.FOCUS
        self._needs = dear_needs(site, self._feed)
        self._given_up = min(self._given_up, self._needs + 1)
        self._rules = tuple(r.name for r in site.rules_for(self._feed) if not r.is_about_feed)
        self.max_lag = MAX_LAG_WITH_RULES if self._rules else MAX_LAG_SECONDS
        self._set_budget()

    @property
    def thinning(self) -> bool:
        return self.level >= Level.THIN

    @property
    def _is_sparse(self) -> bool:
        """Whether the last step is taken, which comes after every need is given up."""
        return self._given_up > self._needs

    @property
    def spacing(self) -> float:
        """The least time between the frames that are kept."""
        if self._is_sparse:
            return SPARSE_SECONDS
        return THINNED_SECONDS if self.thinning else 0.0

    def describe(self) -> str:
        if self.level == Level.FOCUS:
            return "dropping frames, and modelling only those whom a rule may be about"
        share = f"making {self.budget.effort:.0%} of the proposals"
        return "dropping frames" if self.thinning else share

    def press(self, now: float, severe: bool) -> None:
        """Give up a little more. Under a `severe` overload the mild steps would waste time."""
        if self.level < self._highest or 0 < self._breadth < 1:
            level = self.level + 1
            if severe and self.level:
                level = Level.FOCUS if level > Level.QUARTER_EFFORT else Level.QUARTER_EFFORT
            self.level = Level(min(level, self._highest))
            self._breadth = float(self.level < Level.FOCUS)
            self._changed(now)

    def judge(self, now: float, lag: float, length: int) -> None:
        """Give up the dearest need, or at last more frames, if the backlog has not shrunk."""
        began, length_then = self._trial
        if self._breadth > 0:
            self._trial = -math.inf, 0
        elif now >= began + TRIAL_SECONDS:
            self._trial = now, length
            failed = began > -math.inf and length >= length_then and lag > LONG_LAG_SECONDS
            if failed and not self._is_sparse:
                self._given_up += 1
                self._changed(now)

    def relax(self, now: float, lighter: bool) -> None:
        """Give a little back. A feed that is not `lighter` than it was must wait its turn."""
        if now > self._held_until + LONGEST_HOLD_SECONDS:
            self._hold = 1.0
        if not self.level or (self.thinning and now < self._held_until and not lighter):
            return
        if self._given_up:
            self._given_up -= 1
        else:
            # Taking a whole crowd back costs seconds, so a try that fails has to be small.
            self._breadth = min(max(2 * self._breadth, FIRST_BREADTH), 1.0)
        if self._breadth == 1:
            self.level = Level(self.level - 1)
        self._set_budget()

    def note_gap(self, now: float) -> None:
        """More frames are missing than thinning drops, so every rule may miss things."""
        is_news, self._gap_at = self._gap_at == -math.inf, now
        if is_news:
            self._set_budget()

    def forget_gap(self, now: float, caught_up: bool) -> None:
        if self._gap_at > -math.inf and (caught_up or now > self._gap_at + GAP_MEMORY_SECONDS):
            self._gap_at = -math.inf
            self._set_budget()

    def _changed(self, now: float) -> None:
        if self.thinning:
            # Going back too soon loses frames, so it is tried ever less often, and not by all
            # feeds at once.
            self._hold = min(2 * self._hold, LONGEST_HOLD_SECONDS)
            self._held_until = now + self._hold * random.uniform(0.5, 1)
        self._set_budget()

    def _set_budget(self) -> None:
        effort = _EFFORT.get(self.level, 0.25)
        given_up = min(self._given_up, self._needs)
        self.budget = budget_for(self._site, self._feed, effort, self._breadth, given_up)
        if self._gap_at > -math.inf or self._is_sparse:
            self.budget = self.budget._replace(degraded=self._rules)
