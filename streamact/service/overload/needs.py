"""What the rules need of the models, and which of those needs cost most."""

from collections import defaultdict

from streamact.config.grammar import GAITS
from streamact.config.site import Site
from streamact.core.budget import ANY_GAIT, Budget, Profile
from streamact.rules.needs import profile_for

# Rough figures for a busy concourse. They only have to put needs in order.
_SHARE_WITH_GAIT = {"STAND": 0.2, "WALK": 0.8, "RUN": 0.02}
_SCENE_AREA = 5000.0  # square metres
_ROUTES_COST, _TRACKING_COST = 1 / 3, 0.1  # as shares of following everyone's activities

type Need = Profile | None  # None is everyone's route, which all route rules share


def needs_of(site: Site, feed: str) -> list[tuple[Need, list[str]]]:
    """Return each need with the rules that have it, dearest first. Most rules need only tracks."""
    needs: dict[Need, list[str]] = defaultdict(list)
    for rule in site.rules_for(feed):
        if profile := profile_for(rule, site):
            needs[profile].append(rule.name)
        if rule.route:
            needs[None].append(rule.name)
    return sorted(needs.items(), key=lambda entry: -_cost(entry[0]))


def dear_needs(site: Site, feed: str) -> int:
    """Return how many needs cost more than tracking. Giving up the rest would save little."""
    return sum(_cost(need) > _TRACKING_COST for need, _ in needs_of(site, feed))


def budget_for(site: Site, feed: str, effort: float, breadth: float, given_up: int = 0) -> Budget:
    """Follow a share of the crowd, and whoever the rules need but for the dearest `given_up`."""
    if breadth == 1:
        return Budget(effort)
    needs = needs_of(site, feed)
    paused = frozenset(name for _, names in needs[:given_up] for name in names)
    wanted = frozenset(need for need, _ in needs[given_up:] if need)
    kept = [rule for rule in site.rules_for(feed) if rule.name not in paused]
    routes = frozenset(rule.route for rule in kept if rule.route)
    return Budget(effort, wanted, breadth, routes, tuple(sorted(paused)), paused)


def _cost(need: Need) -> float:
    if need is None:
        return _ROUTES_COST
    area = (need.right - need.left) * (need.top - need.bottom)
    gait = 1.0 if need.gait == ANY_GAIT else _SHARE_WITH_GAIT.get(GAITS[need.gait], 1.0)
    return min(area / _SCENE_AREA, 1.0) * gait / need.company
