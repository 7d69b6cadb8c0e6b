"""The tree of what is open, in which each activity keeps its latest finished children."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from streamact.activity.publish.announcer import Announced
from streamact.activity.tree import Activity
from streamact.config.grammar import ROOT, Grammar, role_of
from streamact.core.event import Event
from streamact.core.event_log import EventLog


def live_tree(event_log: EventLog, announced: Iterable[Announced], grammar: Grammar) -> Activity:
    nodes = {node.id: node for node in announced}
    open_in: dict[str | None, list[Announced]] = defaultdict(list)
    for event in event_log.open.values():
        if event.type == "activity":
            open_in[event.parent].append(nodes[event.id])

    def export(node: Announced, parent: Event | None) -> Activity:
        event = node.last_event or event_log.open[node.id]
        finished = [child for child in node.children if child.stop > _since(child)]
        children = tuple([export(child, event) for child in (*finished, *open_in.get(node.id, ()))])
        in_front = parent is not None and parent.members[0] in event.members
        role = role_of(grammar[parent.label if parent else ROOT], event.label, in_front)
        since = min([event.since, *(child.since for child in children)])
        until = node.stop if node.stop < inf else None
        return Activity(node.id, event.label, role, event.members, since, until, children)

    top = tuple([export(node, None) for node in open_in[None]])
    members = tuple(member for activity in top for member in activity.members)
    since = min((activity.since for activity in top), default=event_log.t)
    return Activity("root", ROOT, None, members, since, children=top)


def _since(finished: Announced) -> float:
    return finished.last_event.since if finished.last_event else inf
