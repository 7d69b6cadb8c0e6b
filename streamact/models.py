"""The model stages of one feed, behind one face."""

from collections.abc import Callable, Sequence
from typing import Any

from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS as TREE_COLUMNS
from streamact.activity.tree import Activity
from streamact.arrays import Ints
from streamact.ledger import Ledger
from streamact.reporting.activities import ActivityStage
from streamact.reporting.economy import FULL, Economy
from streamact.reporting.routes import RouteStage
from streamact.routes.model import RouteModel
from streamact.rules.needs import Needs
from streamact.settings.engine import EngineSettings
from streamact.sighting import Sighting

Step = tuple[str, Callable[[Sighting], None]]

COLUMNS = (*TREE_COLUMNS, "route", "route_p", "unusual")


class Models:
    """Made anew when a feed's clock resets, since a model's time never goes back."""

    def __init__(
        self, ledger: Ledger, settings: EngineSettings, routes: RouteModel | None, seed: int
    ) -> None:
        self.route_names: Sequence[str] = routes.names if routes else ()
        self.activities = activities = ActivityStage(ledger, Recogniser(seed), settings.proposals)
        # Run in order on each sighting, and timed by name.
        self.steps: list[Step] = [("detect", activities.detect), ("revise", activities.revise)]
        self.economy = FULL
        self._routes = RouteStage(ledger, routes) if routes else None
        if self._routes:
            self.steps.append(("routes", self._routes.observe))

    def economise(self, economy: Economy, needs: Needs) -> None:
        """Save first on whatever is not among the `needs`."""
        self.economy = economy
        self.activities.economise(economy, needs.people)
        if self._routes:
            self._routes.economise(economy, needs.routes)

    @property
    def set_aside(self) -> int:
        """How many people the activity model is leaving out."""
        return self.activities.recogniser.aside

    def close(self, reason: str) -> None:
        """End the open events. The next sighting, if one comes, ends every track."""
        self.activities.close(reason)
        if self._routes:
            self._routes.close(reason)

    def columns(self, slots: Ints) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {name: [""] * len(slots) for name in COLUMNS}
        columns |= self.activities.columns(slots)
        if self._routes and not self._routes.resting:
            columns |= self._routes.columns(slots)
        return columns

    def route_probabilities(self, slots: Ints) -> list[dict[str, float]]:
        if not self._routes or self._routes.resting:
            return [{} for _ in slots]
        rows = self._routes.probabilities(slots).round(4).tolist()
        return [dict(zip(self.route_names, row, strict=True)) for row in rows]

    def tree(self) -> Activity:
        return self.activities.tree()

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return self.activities.move_counts()
