"""Reads the intentional activities, and their nesting, off the leaves."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

from streamact.activity import nesting
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.hindsight.leaves import Leaf, Track
from streamact.config.grammar import ROOT, Grammar, is_gathering

PATIENCE_TICKS = round(nesting.PATIENCE_SECONDS / TICK_SECONDS)
MAX_HEIGHT = 50  # of meetings within meetings; past it, nesting starts afresh


@dataclass(slots=True, eq=False)
class Node(nesting.Node):
    """Its times are ticks."""

    tracks: dict[Track, None] = field(default_factory=dict)  # in order of joining
    first_leaf: Any = None

    def adopt(self, child: Any) -> None:
        super().adopt(child)
        self.tracks |= child.tracks
        self.first_leaf = self.first_leaf or child.first_leaf


Paths = dict[Track, list[Node]]  # each track's leaf nodes, in order


def parse(leaves: list[Leaf], grammar: Grammar) -> tuple[Node, Paths]:
    nodes = {
        leaf: Node(
            leaf.state.gait,
            leaf.start,
            leaf.stop,
            tracks=dict.fromkeys(leaf.tracks),
            first_leaf=leaf,
        )
        for leaf in leaves
    }
    tracks = dict.fromkeys(track for leaf in leaves for track in leaf.tracks)
    paths = {track: [nodes[leaf] for leaf in track.leaves] for track in tracks}
    activities = _activities(leaves, nodes, grammar)

    for track, path in paths.items():
        for earlier, later in pairwise(episode for episode, _ in groupby(path, _top)):
            if earlier.first_leaf.collective is later.first_leaf.collective:
                earlier.lead_to(later, track)
    for node in sorted(activities, key=lambda node: node.stop):
        if is_gathering(grammar, node.label):
            definition = grammar[node.label]
            for wait in nesting.absorb_approaches(node, definition, PATIENCE_TICKS, MAX_HEIGHT):
                _absorb_wait(node, wait, paths)

    root = Node(ROOT, leaves[0].start if leaves else 0, 0)
    collectives: dict[nesting.Node, Node] = {}
    for top in dict.fromkeys(_top(node) for path in paths.values() for node in path):
        if live := top.first_leaf.collective:
            collectives.setdefault(live, Node(live.label, top.start, top.stop)).adopt(top)
        else:
            root.adopt(top)
    for collective in collectives.values():
        root.adopt(collective)
    return root, paths


def _top(node: Any) -> Any:
    while node.parent:
        node = node.parent
    return node


def _activities(leaves: list[Leaf], nodes: dict[Leaf, Node], grammar: Grammar) -> list[Node]:
    """Put each run of leaves that carry one activity on under a node for it.

    People join and leave a gathering without ending it. Any other activity ends when its people
    change, unless that is because someone comes into view or goes out of it. Either ends where
    its people enter a collective activity or leave it.
    """
    enough = {
        leaf: leaf for leaf in leaves if len(leaf.tracks) >= grammar[leaf.state.activity].min_people
    }

    def first_of(leaf: Leaf) -> Leaf:
        while enough[leaf] is not leaf:
            enough[leaf] = enough[enough[leaf]]
            leaf = enough[leaf]
        return leaf

    gathers = {label: is_gathering(grammar, label) for label in grammar}
    for track in dict.fromkeys(track for leaf in enough for track in leaf.tracks):
        for before, after in pairwise(track.leaves):
            label = before.state.activity
            if before in enough and after in enough and after.state.activity == label:
                stayed = {t for t in before.tracks if t.leaves[-1] is not before}
                arrived = {t for t in after.tracks if t.leaves[0] is not after}
                if before.collective is after.collective and (gathers[label] or stayed == arrived):
                    enough[first_of(after)] = first_of(before)

    activities: dict[Leaf, Node] = {}
    for leaf in enough:
        node = Node(leaf.state.activity, leaf.start, leaf.stop)
        activities.setdefault(first_of(leaf), node).adopt(nodes[leaf])
    return list(activities.values())


def _absorb_wait(gathering: Node, wait: Any, paths: Paths) -> None:
    """Someone who waits belongs to a gathering from when its first approacher sets off."""
    if gathering.start <= wait.start:
        gathering.adopt(wait)
    elif gathering.start < wait.stop:
        inside = Node(wait.label, gathering.start, wait.stop, tracks=dict(wait.tracks))
        wait.stop, inside.first_leaf = gathering.start, wait.first_leaf
        gathering.adopt(inside)
        for track in wait.tracks:
            paths[track].insert(paths[track].index(wait) + 1, inside)
