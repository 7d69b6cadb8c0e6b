"""Owns the window and the evidence, and drives the detectors and the sampler over them."""

from collections.abc import Iterator
from math import floor
from typing import Self

import numpy as np

from streamact.activity.evidence.affinity import HISTORY
from streamact.activity.evidence.approach import APPROACH
from streamact.activity.evidence.base_rates import AREA, MAX_AREAS
from streamact.activity.evidence.candidates import mark_wanted, set_aside
from streamact.activity.evidence.formations.file import FILE_LINK
from streamact.activity.evidence.formations.records import FORMED
from streamact.activity.evidence.formations.trail import TRAIL_RECORD
from streamact.activity.evidence.motion import FEED, TRACK, track_motion
from streamact.activity.evidence.neighbours import SURROUNDINGS
from streamact.activity.evidence.observed import OBSERVED
from streamact.activity.evidence.tables import Evidence
from streamact.activity.evidence.tracks import end_tracks, hand_over, run_detectors
from streamact.activity.grammar import TICK_SECONDS, states
from streamact.activity.inference.advance import advance
from streamact.activity.inference.sampler import MOVES, sample
from streamact.activity.parameters import Parameters, build_model, default_parameters
from streamact.activity.window import (
    ALL,
    CHAIN,
    LENGTH,
    MAX_LINKS,
    PAIR,
    PERSON,
    RING,
    SUMS,
    Window,
)
from streamact.config.grammar import GRAMMAR, Grammar
from streamact.config.site import Site
from streamact.core.arrays import AnyArray, Floats, Ints, grown
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.sighting import GONE, Sighting

EARLY = 0.23  # a frame this share of a tick too early still counts, so that jitter skips none
BY_ROW = (OBSERVED, SURROUNDINGS, APPROACH, FORMED, TRAIL_RECORD)  # in the order of Evidence
BY_PAIR = (HISTORY, FILE_LINK)


class Recogniser:
    """`parameters` replace those of the defaults that they name."""

    def __init__(
        self, seed: int, parameters: Parameters | None = None, grammar: Grammar = GRAMMAR
    ) -> None:
        chain: Record = np.zeros(1, CHAIN)[0]
        chain.random = np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0]
        chain.editable, chain.temperature = ALL, 1.0
        model = build_model({**default_parameters(), **(parameters or {})}, grammar)
        self.grammar, self.states = grammar, states(grammar)
        self.window = Window(
            np.zeros(0, PERSON), np.zeros(0, PAIR), np.zeros((RING, 1), SUMS), chain, model
        )
        tables = [np.zeros(0, kind) for kind in (*BY_ROW, *BY_PAIR)]
        self.evidence = Evidence._make([*tables, np.zeros(MAX_AREAS, AREA)])
        self.tracks: Record = np.zeros(0, TRACK)
        self.t = 0.0  # of the newest tick
        self.ticks = self.ticks_due = 0  # in the window so far, and yet to be added
        self.idle = True  # nobody is in view, so no tick is to come
        self.aside = 0  # people whom `follow_only` keeps out of the window
        self._models = np.array([model])  # a kernel takes an array far faster than a record
        self._feed: Record = np.zeros(1, FEED)
        for name in ("agility", "smoothing_seconds", "noise_gain"):
            self._feed[name] = model[name]
        self._epoch: float | None = None
        self._now = self._origin = 0.0
        self._phase = 0  # ticks since the origin
        self._newcomers = 0

    @classmethod
    def for_site(cls, site: Site, seed: int) -> Self:
        fitted = site.engine.model
        return cls(seed, fitted.parameters() if fitted else None, site.grammar)

    def detect(self, sighting: Sighting) -> None:
        """Take in a frame."""
        if len(self.tracks) < len(sighting.is_person):
            self.tracks = grown(self.tracks, len(sighting.is_person))
        if self._epoch is None:
            self._epoch = self.window.chain["epoch"] = float(sighting.t)
        # Whole microseconds since the first frame, so that a clock's origin changes no digit.
        self._now = round((sighting.t - self._epoch) * 1e6) / 1e6
        if len(sighting.handovers):
            hand_over(self.tracks, sighting.handovers, self._now)
        if len(sighting.ended):
            ends = sighting.ended, sighting.handovers, sighting.last_seen, self._epoch
            self.idle |= end_tracks(self.tracks, self.evidence.observed, *ends)
        frame = sighting.slots, sighting.xy, sighting.noise, sighting.is_person
        seen, new = track_motion(self.tracks, self._feed, self._now, *frame)
        self._newcomers += new + len(sighting.handovers)
        if self.idle and seen:  # after an empty scene, ticks fall in step with the frames anew
            self.idle, self._origin, self._phase = False, self._now, -1
        if not self.idle:
            self.ticks_due = floor((self._now - self._origin) / TICK_SECONDS + EARLY) - self._phase
        if self.ticks_due > 0:
            run_detectors(self.tracks, self._models, self._now)

    def follow_only(self, profiles: Floats, edge: float, group_sizes: AnyArray) -> None:
        """Want those who fit a profile, and set the others aside if their x is past `edge`."""
        mark_wanted(self.tracks, group_sizes, profiles, self._now)
        observed = self.evidence.observed
        self._newcomers, self.aside = set_aside(self.tracks, observed, self._now, edge)

    def slides(self) -> Iterator[None]:
        """Slide the window up to the last frame, pausing at each tick for the caller to revise."""
        due, self.ticks_due = self.ticks_due, 0
        self._phase += due
        for tick in range(self._phase - min(due, LENGTH) + 1, self._phase + 1):
            t = self._origin + tick * TICK_SECONDS
            self.t, self.ticks = (self._epoch or 0.0) + t, self.ticks + 1
            self._make_room()
            advance(self.window, self.evidence, self.tracks, t)
            yield

    def revise(self, proposals: int, thorough: bool = False) -> None:
        """Run the chain on from the tree that it has."""
        sample(self.window, self.evidence, proposals, thorough)

    def rows_of(self, slots: Ints) -> Ints:
        """Return NOBODY for those who are not in the window."""
        if not len(self.tracks):
            return np.full(len(slots), NOBODY)
        known = self.tracks["live"][slots] & (slots != GONE)
        return np.where(known, self.tracks["row"][slots], NOBODY)

    def move_counts(self) -> dict[str, tuple[int, int]]:
        chain = self.window.chain
        counts = zip(chain["proposed"].tolist(), chain["accepted"].tolist(), strict=True)
        return dict(zip(MOVES, counts, strict=True))

    def _make_room(self) -> None:
        """Kernels cannot grow arrays. Links that find no room are made a tick later."""
        people, pairs, sums, chain, model = self.window
        rows = int(chain["rows"]) + self._newcomers
        if len(people) < rows:  # some of the rows handed out may be free again
            rows = int(np.count_nonzero(people["present"] | people["degree"])) + self._newcomers
        links = int(chain["pairs"]) * 5 // 4 + (self._newcomers + 2) * MAX_LINKS // 2
        self._newcomers = 0
        if len(people) >= rows and len(pairs) >= links:
            return
        by_row = chain["rows"], max(len(people), rows * 3)  # leavers keep rows for a while
        by_pair = chain["pairs"], max(len(pairs), links * 3 // 2)
        sizes = [by_row, by_pair] + [by_row] * len(BY_ROW) + [by_pair] * len(BY_PAIR)
        tables = zip((people, pairs, *self.evidence[:-1]), sizes, strict=True)
        people, pairs, *others = (grown(table[:used], size) for table, (used, size) in tables)
        in_use = sums["of"][:, : chain["cells"] + 1]
        sums = np.zeros((RING, len(people) + len(pairs) + 1), SUMS)
        sums["of"][:, : in_use.shape[1]] = in_use
        self.window = Window(people, pairs, sums, chain, model)
        self.evidence = Evidence._make([*others, self.evidence.areas])
