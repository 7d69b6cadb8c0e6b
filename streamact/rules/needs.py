"""Whom the activity model has to follow for a rule, when it cannot follow everyone."""

import numpy as np

from streamact.config.grammar import GAITS
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.budget import ANY_GAIT, Profile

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
    if rule.activity is None or rule.activity in GAITS:  # then `min_people` counts strangers too
        gait = GAITS.index(rule.activity) if rule.activity else ANY_GAIT
        return anyone._replace(gait=gait, company=rule.group_size or 1)
    definition = site.grammar[rule.activity]
    if definition.is_collective:  # its people need be neither close nor moving alike
        return anyone
    gaits = [GAITS.index(gait) for gait in definition.seconds]
    company = max(rule.group_size or 0, rule.min_people or 0, definition.min_people)
    return anyone._replace(gait=gaits[0] if len(gaits) == 1 else ANY_GAIT, company=company)
