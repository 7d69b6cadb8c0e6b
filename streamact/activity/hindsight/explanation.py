"""Turns a parsed tree into the records and the states that users see."""

from bisect import bisect_right
from collections import Counter
from itertools import count

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.hindsight.leaves import Track
from streamact.activity.hindsight.parse import Node, Paths
from streamact.activity.tree import COLUMNS, Activity
from streamact.config.grammar import Grammar, role_of

# A filtered velocity tells of a change this much after it happened.
LAG_SECONDS = 0.4
Cells = tuple[str, ...]
UNKNOWN: Cells = ("",) * len(COLUMNS)


class Export:
    """`numbers` supplies the ids, so that the parts of a recording do not repeat them."""

    def __init__(
        self, root: Node, paths: Paths, times: list[float], grammar: Grammar, numbers: count[int]
    ) -> None:
        self._grammar, self._paths, self._numbers = grammar, paths, numbers
        self._edges = [t - TICK_SECONDS / 2 - LAG_SECONDS for t in times]
        self._ids: dict[object, str] = {}
        self._spans: dict[Node, tuple[float, float]] = {}
        self.activities = self._children(root)
        self._cells = self._leaf_cells()
        self._changes = {
            track: [self._edges[int(leaf.start)] for leaf in path[1:]]
            for track, path in paths.items()
        }

    def cells(self, track: Track | None, t: float) -> Cells:
        if track not in self._paths:
            return UNKNOWN
        return self._cells[self._paths[track][bisect_right(self._changes[track], t)]]

    def _children(self, parent: Node) -> tuple[Activity, ...]:
        roles_of: dict[Track, str] = {}
        children = []
        for node in sorted(parent.children, key=lambda node: node.start):
            self._ids[node] = id = f"a{next(self._numbers)}"
            definition = self._grammar[parent.label]
            role = role_of(definition, node.label, node.first_leaf.in_front)
            roles = {roles_of.setdefault(track, role) for track in node.tracks}
            role = roles.pop() if len(roles) == 1 and not definition.is_collective else role
            members = tuple(dict.fromkeys(track.id for track in node.tracks))
            below = self._children(node)
            since, until = self._spans[node] = self._span(node)
            children.append(Activity(id, node.label, role, members, since, until, below))
        return tuple(children)

    def _span(self, node: Node) -> tuple[float, float]:
        """A leaf reaches from one edge to the next, or to where all its tracks begin or end."""
        if node.children:
            starts, stops = zip(*(self._spans[child] for child in node.children), strict=True)
            return min(starts), max(stops)
        first, last = min(t.since for t in node.tracks), max(t.until for t in node.tracks)
        begins = all(self._paths[track][0] is node for track in node.tracks)
        ends = all(self._paths[track][-1] is node for track in node.tracks)
        since = first if begins else min(max(self._edges[int(node.start)], first), last)
        until = last if ends else min(max(self._edges[int(node.stop)], since), last)
        return round(since, 3), round(until, 3)

    def _leaf_cells(self) -> dict[Node, Cells]:
        """A group keeps its id in the next leaf that two or more of its people share."""
        cells: dict[Node, Cells] = {}
        group_of: dict[Track, str] = {}
        held_until: dict[str, float] = {}
        leaves = dict.fromkeys(leaf for path in self._paths.values() for leaf in path)
        for leaf in sorted(leaves, key=lambda leaf: (leaf.start, -len(leaf.tracks))):
            group = ""
            if len(leaf.tracks) > 1:
                earlier = Counter(group_of.get(track, "") for track in leaf.tracks)
                free = (
                    g
                    for g, n in earlier.most_common()
                    if g and n > 1 and held_until[g] <= leaf.start
                )
                group = next(free, "") or f"g{next(self._numbers)}"
                held_until[group] = leaf.stop
            group_of |= dict.fromkeys(leaf.tracks, group)
            above, node = [], leaf.parent
            while node and node.parent:
                above.append(node)
                node = node.parent
            labels = "/".join(node.label for node in reversed(above))
            parties = [node for node in above if not self._grammar[node.label].is_collective]
            cells[leaf] = leaf.label, group, labels, self._ids[parties[-1]] if parties else ""
        return cells
