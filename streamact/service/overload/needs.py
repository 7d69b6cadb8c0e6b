"""What each rule needs of the models, which is all that they do under heavy overload."""

import numpy as np

from streamact.config.grammar import GAITS
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.budget import Budget, Profile

MARGIN = 10.0  # metres around a zone: enough to see a meeting form, or a group walk in


def budget_for(site: Site, feed: str, effort: float, breadth: float) -> Budget:
    """Counts, stays and crossings need nothing but tracks."""
    if breadth == 1:
        return Budget(effort)
    rules = site.rules_for(feed)
    wanted = frozenset(_profile(r, site) for r in rules if r.activity or r.group_size)
    return Budget(effort, wanted, breadth, frozenset(rule.route for rule in rules if rule.route))


def _profile(rule: Rule, site: Site) -> Profile:
    anyone = Profile()
    for corners in (np.array(zone.polygon) for zone in site.zones if zone.name == rule.zone):
        anyone = Profile(*corners.min(axis=0) - MARGIN, *corners.max(axis=0) + MARGIN)
    if rule.phase == "forming":
        return anyone
    if rule.activity == "MEET":
        return anyone._replace(gait=GAITS.index("STAND"), company=max(rule.min_people or 2, 2))
    anyone = anyone._replace(company=rule.group_size or rule.min_people or 1)
    return anyone._replace(gait=GAITS.index(rule.activity)) if rule.activity in GAITS else anyone
