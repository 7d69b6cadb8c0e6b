"""The model stages of one feed, behind one face."""

from collections.abc import Callable, Sequence
from typing import Any

from streamact.arrays import Ints
from streamact.ledger import Ledger
from streamact.settings.engine import EngineSettings
from streamact.sighting import Sighting

Step = tuple[str, Callable[[Sighting], None]]

COLUMNS = ("gait", "group", "activities", "party", "route", "route_p", "unusual")


class Models:
    """Made anew when a feed's clock resets, since a model's time never goes back."""

    def __init__(self, ledger: Ledger, settings: EngineSettings, routes: Any, seed: int) -> None:
        self.route_names: Sequence[str] = routes.names if routes else ()
        self.steps: list[Step] = []  # run in order on each sighting, and timed by name

    def set_effort(self, effort: float) -> None:
        pass

    def close(self, reason: str) -> None:
        """End the open events. The next sighting, if one comes, ends every track."""

    def columns(self, slots: Ints) -> dict[str, list[Any]]:
        return {name: [""] * len(slots) for name in COLUMNS}

    def route_probabilities(self, slots: Ints) -> list[dict[str, float]]:
        return [{} for _ in slots]

    def tree(self) -> Any:
        return None

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return {}
