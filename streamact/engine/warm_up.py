"""Compiles before a feed starts, so that no frame has to wait for it."""

import numpy as np

from streamact.config.rules import Line, Rule, Zone
from streamact.config.site import Site
from streamact.core.budget import FULL, Budget, Profile
from streamact.core.frame import Frame
from streamact.engine.engine import Engine
from streamact.routes.model import RouteModel
from streamact.tracking.stage import warm_up_tracking


def warm_up(routes: RouteModel | None = None, scenes: bool = True) -> None:
    """Compile, or load from the cache, every kernel that `push` can reach.

    Without `scenes`, those that only a scene of several cameras needs are left out.
    """
    site = Site(
        zones=(Zone(name="z", polygon=((0, 0), (1, 0), (0, 1))),),
        lines=(Line(name="l", points=((1, -1), (1, 1))),),
        rules=(Rule(name="a", activity="WALK", zone="z"), Rule(name="b", near=("person",))),
    )
    engine = Engine(routes, site)
    for t in np.arange(0, 4, 0.2).tolist():
        engine.push(Frame(t, np.array([0, 1 + (t > 2)]), [[t, 0], [t, 0.6]]))
        engine.states()
        engine.budget = FULL if t < 3 else Budget(0.5, frozenset([Profile()]), 0.5)
    engine.state()
    engine.budget = FULL
    engine.push(Frame(20.0, [2], [[0, 0]]))  # The others have left.
    engine.close()
    warm_up_tracking(scenes)
