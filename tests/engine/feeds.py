"""Small hand-made feeds, and checks on what the engine says about them."""

import tomllib

from streamact import load_routes
from streamact.config.site import Site
from streamact.core.frame import Frame
from streamact.engine import Engine
from streamact.tools import bundled

ROUTES = load_routes(bundled.ROUTES)
PLACES = """
zones = [{ name = "bay", polygon = [[-10, 0], [10, 0], [10, 10], [-10, 10]] }]
lines = [{ name = "door", points = [[-5, 0], [5, 0]] }]
"""


def site(*rules, places=PLACES):
    """The bay is above y=0 and the door lies along it. Rules are named r0, r1 and so on."""
    named = [{"name": f"r{i}", **rule} for i, rule in enumerate(rules)]
    return Site.model_validate(tomllib.loads(places) | {"rules": named})


def frame(t, people):
    return Frame(t, list(people), list(people.values()))


def film(where, seconds, fps=10, start=0.0):
    """Sample `where(seconds into the film) -> {id: (x, y)}`."""
    return [frame(start + i / fps, where(i / fps)) for i in range(round(seconds * fps))]


def play(frames, config=None, **options):
    """Return the events of a whole feed, checked for their life cycle, and the closed engine."""
    engine = Engine(config=config, **options)
    events = [event for f in frames for event in engine.push(f)] + engine.close()
    check_life_cycle(events)
    return events, engine


def pick(events, **fields):
    return [e for e in events if all(getattr(e, key) == value for key, value in fields.items())]


def alerts(events, change="start", **fields):
    return pick(events, type="alert", change=change, **fields)


def check_life_cycle(events):
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    started, ended = set(), set()
    for event in events:
        assert event.id not in ended
        assert (event.id in started) == (event.change != "start")
        assert 0 <= event.p <= 1
        assert event.since <= event.t
        assert len(set(event.persons)) == len(event.persons) == len(event.members)
        started.add(event.id)
        if event.change == "end":
            assert event.reason
            assert event.since <= event.until <= event.t
            ended.add(event.id)
    assert started == ended
