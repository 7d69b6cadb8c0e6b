"""What each rule needs of the models, which is all that they do under heavy overload."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamact.activity.grammar import GAITS
from streamact.activity.nomination import Profile
from streamact.settings.rules import Rule
from streamact.settings.site import Site

MARGIN = 10.0  # metres around a zone: enough to see a meeting form, or a group walk in


class Needs(NamedTuple):
    """Counts, stays and crossings need nothing but tracks."""

    people: frozenset[Profile]
    routes: frozenset[str]


def profiles(rules: Iterable[Rule], site: Site) -> frozenset[Profile]:
    return frozenset(_profile(r, site) for r in rules if r.kind in ("activity", "group"))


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
