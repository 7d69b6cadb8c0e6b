"""Which finished activities belong inside a meeting. The live tree and `explain` both ask here."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from streamact.config.grammar import Definition, may_precede

PATIENCE_SECONDS = 20.0  # whoever waits longer did not walk there to meet


@dataclass(slots=True, eq=False)
class Node:
    label: str
    start: float
    stop: float = inf  # while it goes on
    parent: Node | None = None
    height: int = 0
    children: list[Any] = field(default_factory=list)
    earlier: list[Node] = field(default_factory=list)  # what its people did just before
    later: dict[Hashable, Node] = field(default_factory=dict)  # and what each did next

    def adopt(self, child: Node) -> None:
        child.parent = self
        self.children.append(child)
        self.start, self.stop = min(self.start, child.start), max(self.stop, child.stop)
        self.height = max(self.height, child.height + 1)

    def lead_to(self, later: Node, person: Hashable) -> None:
        self.later[person] = later
        later.earlier.append(self)


def absorb_approaches(
    gathering: Node, definition: Definition, patience: float, tallest: int
) -> list[Node]:
    """Work back from the arrivals, taking in each episode whose people all went on to here.

    The roles of `definition` say which episodes may lead to it, so a meeting nests in a meeting
    only if the grammar has that. Returns the leaves of those who were waiting there anyway.
    """

    def is_way(node: Node) -> bool:
        return any(may_precede(definition, node.label, gait) for gait in definition.seconds)

    waits, frontier = [], list(gathering.earlier)
    while frontier:
        episode = frontier.pop()
        if (
            episode.parent
            or episode is gathering
            or inf == episode.stop
            or episode.stop > gathering.stop
        ):
            continue
        onward = set(episode.later.values())
        if any(gathering not in (later, later.parent) for later in onward):
            continue
        if episode.label in definition.seconds:
            if onward != {gathering}:
                continue
            if not any(map(is_way, episode.earlier)) or episode.stop - episode.start > patience:
                waits.append(episode)
                continue
        elif not is_way(episode):
            as_one = len(onward) == 1 and may_precede(definition, episode.label, onward.pop().label)
            if not as_one or episode.height >= tallest:
                continue
        gathering.adopt(episode)
        if episode.label != gathering.label:
            frontier += episode.earlier
    return list(dict.fromkeys(waits))
