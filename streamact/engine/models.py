"""The activity model and the route model, and what they say of each person."""

from typing import Any

from streamact.activity.publish.stage import ActivityStage
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS as TREE_COLUMNS
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.budget import FULL, Budget
from streamact.core.event_log import EventLog
from streamact.core.sighting import GONE
from streamact.routes.model import RouteModel
from streamact.routes.stage import RouteStage
from streamact.tracking.people import People

COLUMNS = (*TREE_COLUMNS, "route", "route_p", "unusual", "person")


class Models:
    """These are made anew when the clock resets, since their time never goes back."""

    def __init__(
        self, log: EventLog, people: People, site: Site, routes: RouteModel | None, seed: int
    ) -> None:
        self._people, self._proposals = people, site.engine.proposals
        self.activities = ActivityStage(log, Recogniser.for_site(site, seed), self._proposals)
        self.routes = RouteStage(log, routes) if routes else None
        self.budget = FULL

    def spend(self, budget: Budget) -> None:
        self.budget = budget
        # The few who are still followed seem to be in a quiet place, where each gets far more.
        share = budget.effort * (1 + budget.breadth) / 2
        self.activities.proposals = round(self._proposals * share)
        self.activities.follow(budget.wanted, budget.breadth)
        if self.routes:
            self.routes.announce_only(budget.routes)

    def close(self, reason: str) -> None:
        self.activities.close(reason)
        if self.routes:
            self.routes.close(reason)

    def states(self, slots: Ints) -> dict[str, list[Any]]:
        """Return COLUMNS for some rows. They are empty where the models have not seen anyone."""
        known = slots != GONE
        known[known] = ~self._people.is_new[slots[known]]
        if known.all():
            return self._columns(slots)
        places = ((known.cumsum() * known) - 1).tolist()
        columns = {
            name: [cells[place] if place >= 0 else "" for place in places]
            for name, cells in self._columns(slots[known]).items()
        }
        return columns | {"person": self._people.names(slots)}

    def everyone(self) -> list[dict[str, Any]]:
        """Describe everyone who is followed, in the types that JSON has."""
        people = self._people
        slots = (people.live & ~people.is_new).nonzero()[0]
        x, y = people.last_xy[slots].T.tolist()
        columns = {"id": [people.by_slot[slot].id for slot in slots.tolist()], "x": x, "y": y}
        columns["hidden"] = (people.last_seen[slots] < people.t).tolist()
        columns |= self._columns(slots)
        columns["routes"] = self.routes.by_name(slots) if self.routes else [{} for _ in slots]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _columns(self, slots: Ints) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {name: [""] * len(slots) for name in COLUMNS}
        columns |= self.activities.columns(slots)
        columns["person"] = self._people.names(slots)
        if self.routes:
            columns |= self.routes.columns(slots)
        return columns
