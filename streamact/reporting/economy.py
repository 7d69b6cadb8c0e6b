"""What the model stages give up under overload."""

from typing import NamedTuple

from streamact.activity.grammar import TICK_SECONDS

# Of a tick's proposals. Fewer would save next to nothing, so ticks get longer instead.
LEAST_SHARE = 0.25
LONGEST_STRIDE = 4


class Economy(NamedTuple):
    """`Engine` explains the two shares."""

    effort: float = 1.0
    breadth: float = 1.0

    @property
    def per_tick(self) -> float:
        """The share of a tick's proposals made for the wanted.

        They keep theirs until the others are set aside, and leave them a whole place's budget.
        """
        return max(self.effort, LEAST_SHARE) if self.breadth < 1 else 1.0

    @property
    def thrift(self) -> float:
        """The share of that which the unwanted forgo."""
        return 1 - max(self.effort, LEAST_SHARE) / self.per_tick

    @property
    def stride(self) -> int:
        """How many ticks one stands for."""
        return max(round(LEAST_SHARE / max(self.effort, LEAST_SHARE / LONGEST_STRIDE)), 1)

    @property
    def lull(self) -> float:
        """The seconds for which other work can wait, to keep pace with long ticks."""
        return (self.stride - 0.5) * TICK_SECONDS if self.stride > 1 else 0.0


FULL = Economy()
