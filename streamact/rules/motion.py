"""How fast and which way everyone is moving, for the rules that ask."""

from collections import deque

import numpy as np

from streamact.core.arrays import Floats, grown
from streamact.core.sighting import Sighting

_SPAN = 1.0  # seconds; a whole stride, which evens out a walker's sway and a box's wobble
_SAMPLE_SECONDS = 0.19  # between the positions that are remembered
_SHORTEST_SPAN = 0.29  # seconds; the speed of a younger track is unknown
_DEVIATIONS = 2.0  # standard errors by which a speed has to exceed a limit
_T, _XY = 0, slice(1, 3)


class Motion:
    """A track's velocity is the way from where it was about a second ago to where it is."""

    def __init__(self) -> None:
        self._first = np.zeros((0, 3))  # by slot: the t, x and y at which its track began
        self._samples: deque[tuple[float, Floats]] = deque()  # everyone's t, x and y, and when

    def observe(self, sighting: Sighting) -> None:
        fresh = sighting.born
        if len(self._first) < len(sighting.people):
            fresh = fresh if len(self._first) else np.flatnonzero(sighting.live)
            self._first = grown(self._first, len(sighting.people))
            self._samples = deque((t, grown(s, len(self._first))) for t, s in self._samples)
        if len(sighting.handovers):  # the jump to another track is no movement
            fresh = np.append(fresh, sighting.handovers)
        for slot in fresh.tolist():
            self._first[slot, _T] = sighting.last_seen[slot]
            self._first[slot, _XY] = sighting.last_xy[slot]
        samples, t = self._samples, sighting.t
        if not samples or t - samples[-1][0] >= _SAMPLE_SECONDS:
            samples.append((t, np.column_stack([sighting.last_seen, sighting.last_xy])))
        while len(samples) > 1 and samples[1][0] <= t - _SPAN:
            samples.popleft()

    def velocities(self, sighting: Sighting) -> tuple[Floats, Floats]:
        """Return each slot's velocity and how far off that may be, in m/s. NaN if unknown."""
        oldest = self._samples[0][1]
        then = np.where(self._first[:, :1] >= oldest[:, :1], self._first, oldest)
        span = sighting.last_seen - then[:, _T]
        span[span < _SHORTEST_SPAN] = np.nan
        error = np.zeros(len(span))
        error[sighting.slots] = np.sqrt(sighting.noise[:, 0] + sighting.noise[:, 2])
        return (sighting.last_xy - then[:, _XY]) / span[:, None], _DEVIATIONS * error / span
