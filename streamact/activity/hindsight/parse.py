"""Reads the intentional activities, and their nesting, off the leaves."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.hindsight.leaves import Leaf, Track
from streamact.config.grammar import ROOT, Definition, Grammar, is_gathering, may_precede

PATIENCE_TICKS = round(20 / TICK_SECONDS)  # whoever waits longer did not walk there to meet
MAX_HEIGHT = 50  # of meetings within meetings; past it, nesting starts afresh


@dataclass(slots=True, eq=False)
class Node:
    label: str
    start: int
    stop: int
    tracks: dict[Track, None] = field(default_factory=dict)  # in order of joining
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    height: int = 0

    def adopt(self, child: Node) -> None:
        child.parent = self
        self.children.append(child)
        self.start, self.stop = min(self.start, child.start), max(self.stop, child.stop)
        self.tracks |= child.tracks
        self.height = max(self.height, child.height + 1)


Paths = dict[Track, list[Node]]  # each track's leaf nodes, in order
Steps = dict[tuple[Track, Node], Node]  # from one of a track's episodes to the one beside it


def parse(leaves: list[Leaf], grammar: Grammar) -> tuple[Node, Paths]:
    nodes = {
        leaf: Node(leaf.state.gait, leaf.start, leaf.stop, dict.fromkeys(leaf.tracks))
        for leaf in leaves
    }
    tracks = dict.fromkeys(track for leaf in leaves for track in leaf.tracks)
    paths = {track: [nodes[leaf] for leaf in track.leaves] for track in tracks}
    activities = _activities(leaves, nodes, grammar)

    following: Steps = {}
    leading_to: dict[Node, list[Node]] = defaultdict(list)
    for track, path in paths.items():
        episodes = [episode for episode, _ in groupby(path, _top)]
        for earlier, later in pairwise(episodes):
            following[track, earlier] = later
            leading_to[later].append(earlier)
    for node in sorted(activities, key=lambda node: node.stop):
        if is_gathering(grammar, node.label):
            waits = _absorb_approaches(node, following, leading_to, grammar[node.label])
            for wait in waits:
                _absorb_wait(node, wait, paths)

    root = Node(ROOT, leaves[0].start if leaves else 0, 0)
    for node in [node for path in paths.values() for node in path]:
        if (top := _top(node)) is not root:
            root.adopt(top)
    return root, paths


def _top(node: Node) -> Node:
    while node.parent:
        node = node.parent
    return node


def _activities(leaves: list[Leaf], nodes: dict[Leaf, Node], grammar: Grammar) -> list[Node]:
    """Put each run of leaves that carry one activity on under a node for it.

    People join and leave a gathering without ending it. Any other activity ends when its people
    change, unless that is because someone comes into view or goes out of it.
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
                if gathers[label] or stayed == arrived:
                    enough[first_of(after)] = first_of(before)

    activities: dict[Leaf, Node] = {}
    for leaf in enough:
        node = Node(leaf.state.activity, leaf.start, leaf.stop)
        activities.setdefault(first_of(leaf), node).adopt(nodes[leaf])
    return list(activities.values())


def _absorb_approaches(
    gathering: Node, following: Steps, leading_to: dict[Node, list[Node]], rule: Definition
) -> list[Node]:
    """Work back from the arrivals, taking in each episode whose people all went on to here.

    Returns the leaves of those who were waiting there anyway.
    """

    def is_way(node: Node) -> bool:
        return any(may_precede(rule, node.label, gait) for gait in rule.seconds)

    waits, frontier = [], list(leading_to[gathering])
    while frontier:
        episode = frontier.pop()
        if episode.parent or episode is gathering or episode.stop > gathering.stop:
            continue
        onward = {following[t, episode] for t in episode.tracks if (t, episode) in following}
        if any(gathering not in (later, later.parent) for later in onward):
            continue
        if episode.label in rule.seconds:
            if onward != {gathering}:
                continue
            came = any(map(is_way, leading_to[episode]))
            if not came or episode.stop - episode.start > PATIENCE_TICKS:
                waits.append(episode)
                continue
        elif not is_way(episode):
            as_one = len(onward) == 1 and may_precede(rule, episode.label, onward.pop().label)
            if not as_one or episode.height >= MAX_HEIGHT:
                continue
        gathering.adopt(episode)
        if episode.label != gathering.label:
            frontier += leading_to[episode]
    return list(dict.fromkeys(waits))


def _absorb_wait(gathering: Node, wait: Node, paths: Paths) -> None:
    """Someone who waits belongs to a gathering from when its first approacher sets off."""
    if gathering.start <= wait.start:
        gathering.adopt(wait)
    elif gathering.start < wait.stop:
        inside = Node(wait.label, gathering.start, wait.stop, dict(wait.tracks))
        wait.stop = gathering.start
        gathering.adopt(inside)
        for track in wait.tracks:
            paths[track].insert(paths[track].index(wait) + 1, inside)
