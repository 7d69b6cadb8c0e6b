"""The three site files in docs/rules.md. Each rule fires in its story, and only that rule."""

import math
import tomllib
from datetime import datetime

import pytest

from streamact import Engine, Site
from tests.engine.feeds import alerts
from tests.manual import examples
from tests.rules.scenes import tracked

SHOP, STATION, WAREHOUSE = (
    Site.model_validate(tomllib.loads(text)) for text in examples("docs/rules.md", "toml")[-3:]
)
NOON, NIGHT = (datetime.fromisoformat(f"2026-06-05T{h}:00+02:00").timestamp() for h in (12, 23))


def queue(t):
    """Someone is served every eight seconds, and the others move up one after another."""
    served = int(t // 8)
    places = {
        n: n - served + 1 - min(max(t % 8 - 0.5 * (n - served), 0), 1)
        for n in range(served, served + 7)
    }
    return {n: (15 - 0.8 * place, 8) for n, place in places.items()} | {"person-clerk": (18, 10)}


def flight(t):
    return {n: (40 + (2 + 4 * t) * math.cos(n), (2 + 4 * t) * math.sin(n)) for n in range(8)}


STORIES = {
    "after-hours": (SHOP, NIGHT, 5, lambda t: {1: (10, t - 2)}),
    "unstaffed-till": (SHOP, NOON, 65, lambda t: {1: (5, 5), "person-reflection": (2, 14)}),
    "long-queue": (SHOP, NOON, 50, queue),
    "panic": (STATION, 0, 6, flight),
    "crush": (
        STATION,
        0,
        8,
        lambda t: {n: (0.3 + n % 6 / 2.1, 0.3 + n // 6 / 1.5) for n in range(18)},
    ),
    "wrong-way": (STATION, 0, 8, lambda t: {1: (11, 11 - 1.3 * t), 2: (12, 1.3 * t)}),
    "left-luggage": (STATION, 0, 70, lambda t: {"suitcase-1": (30, 5), 1: (30.5 + t, 5)}),
    "forklift-in-walkway": (WAREHOUSE, 0, 6, lambda t: {"forklift-1": (5, 6 - 2 * t), 1: (20, 1)}),
    "near-miss": (WAREHOUSE, 0, 6, lambda t: {"forklift-1": (2 * t, 8), 1: (6, 9.5)}),
    "speeding": (WAREHOUSE, 0, 6, lambda t: {"forklift-1": (4 * t, 8)}),
    "camera-down": (WAREHOUSE, 0, 1, lambda t: {1: (20, 1)}),
}


def test_every_rule_has_a_story():
    assert [rule.name for site in (SHOP, STATION, WAREHOUSE) for rule in site.rules] == [*STORIES]


@pytest.mark.parametrize("name", STORIES)
def test_a_story_raises_its_own_alert_once(name):
    site, start, seconds, where = STORIES[name]
    engine = Engine(config=site)
    frames = tracked(where, seconds, every=12, start=start, fps=5)
    events = [event for frame in frames for event in engine.push(frame)]
    events += engine.silence(30) if name == "camera-down" else engine.close()
    assert [alert.label for alert in alerts(events)] == [name]
