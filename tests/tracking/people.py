"""Plays frames whose truth is known, and checks what every sighting promises."""

from collections import defaultdict

from streamact import Site
from streamact.core.sighting import GONE
from streamact.tracking.stage import follow


def names_by_row(frames, site=None, feed="default"):
    """Return the name given to each row of each frame, as of the sighting that told of it."""
    live, used, names, t = {}, set(), [], -float("inf")
    for sighting, after_reset, rows, _ in follow(frames, site or Site(), feed):
        assert after_reset or sighting.t >= t
        t, seen = sighting.t, sighting.slots.tolist()
        assert not live.keys() & set(sighting.born)
        for slot in sighting.born.tolist():
            live[slot] = person = sighting.people[slot]
            assert person.name not in used
            used.add(person.name)
        assert set(sighting.handovers.ravel()) <= live.keys()
        for slot in sighting.ended.tolist():
            assert live.pop(slot).slot == GONE
        assert len(set(seen)) == len(seen) and set(sighting.born) <= set(seen) <= live.keys()
        assert set(sighting.live.nonzero()[0]) == live.keys()
        assert all(sighting.people[slot] is person for slot, person in live.items())
        names += [[live[s].name if s in live else "" for s in slots.tolist()] for _, slots in rows]
    return names


def names_by_id(frames, site=None, since=0.0):
    """Return the names that each id had, in turn."""
    found = defaultdict(dict)
    for frame, names in zip(frames, names_by_row(frames, site), strict=True):
        for id, name in zip(frame.ids, names, strict=True):
            if frame.t >= since and name:
                found[id][name] = None
    return {id: list(names) for id, names in found.items()}
