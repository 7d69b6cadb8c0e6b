"""Whom the activity model has to follow for a rule, when it cannot follow everyone."""

import numpy as np

from streamact.config.grammar import GAITS
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.budget import Profile

_MARGIN = 10.0  # metres around a zone: enough to see a meeting form, or a group walk in


def profile_for(rule: Rule, site: Site) -> Profile | None:
    """Describe the people whose groups and activities a rule reads, or None if it reads none."""
    if not rule.activity and not rule.group_size:
        return None
    anyone = Profile()
    for corners in (np.array(zone.polygon) for zone in site.zones if zone.name == rule.zone):
        anyone = Profile(*corners.min(axis=0) - _MARGIN, *corners.max(axis=0) + _MARGIN)
    if rule.phase == "forming":
        return anyone
    if rule.activity == "MEET":
        return anyone._replace(gait=GAITS.index("STAND"), company=max(rule.min_people or 2, 2))
    anyone = anyone._replace(company=rule.group_size or rule.min_people or 1)
    return anyone._replace(gait=GAITS.index(rule.activity)) if rule.activity in GAITS else anyone
