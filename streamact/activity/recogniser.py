"""Owns the window, and drives the detectors and the sampler over it."""

from collections.abc import Iterator
from math import floor

import numpy as np

from streamact.activity.evidence.candidates import mark_wanted, set_aside
from streamact.activity.evidence.detectors import detect, end_tracks
from streamact.activity.grammar import TICK_SECONDS, states
from streamact.activity.inference.sampler import MOVES
from streamact.activity.inference.slide import slide
from streamact.activity.parameters import Parameters, build_model, default_parameters
from streamact.activity.window import (
    ALL,
    AREA,
    CHAIN,
    LENGTH,
    MAX_AREAS,
    MAX_LINKS,
    PAIR,
    PERSON,
    RING,
    SUMS,
    TRACK,
    Window,
)
from streamact.config.grammar import GRAMMAR, Grammar
from streamact.core.arrays import Floats, grown
from streamact.core.records import Record
from streamact.core.sighting import Sighting

EARLY = 0.23  # a frame this share of a tick too early still counts, so that jitter skips none


class Recogniser:
    def __init__(
        self, seed: int, parameters: Parameters | None = None, grammar: Grammar = GRAMMAR
    ) -> None:
        chain: Record = np.zeros(1, CHAIN)[0]
        chain.random = np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0]
        chain.editable, chain.temperature = ALL, 1.0
        model = build_model(parameters or default_parameters(), grammar)
        self.grammar, self.states = grammar, states(grammar)
        self.gathers: list[bool] = model["gathers"].tolist()
        self.window = Window(
            np.zeros(0, PERSON), np.zeros(0, PAIR), np.zeros((RING, 1), SUMS), chain, model
        )
        self.tracks: Record = np.zeros(0, TRACK)
        self.areas: Record = np.zeros(MAX_AREAS, AREA)
        self.t = 0.0  # of the newest tick
        self._epoch: float | None = None
        self._now = self._origin = 0.0
        self._ticks = 0  # since the origin
        self.idle = True  # nobody is in view, so no tick is to come
        self.aside = 0  # people whom `follow_only` keeps out of the window
        self._clusters = self._newcomers = 0

    def detect(self, sighting: Sighting) -> dict[int, float]:
        """Take in a frame. Returns the rows of those who have left, and when each was last seen."""
        if len(self.tracks) < len(sighting.is_person):
            self.tracks = grown(self.tracks, len(sighting.is_person))
        left = {}
        if len(sighting.ended):
            rows = np.empty_like(sighting.ended)
            self.idle |= end_tracks(self.tracks, self.window.people, sighting.ended, rows)
            left = dict(
                zip(rows.tolist(), sighting.last_seen[sighting.ended].tolist(), strict=True)
            )
        if self._epoch is None:
            self._epoch = self.window.chain["epoch"] = sighting.t
        # Whole microseconds since the first frame, so that a clock's origin changes no digit.
        self._now = round((sighting.t - self._epoch) * 1e6) / 1e6

        seen = detect(
            self.tracks,
            self.window.model,
            self.window.chain,
            self._now,
            sighting.slots,
            sighting.xy,
            sighting.is_person,
            self._clusters,
        )
        self._clusters += seen
        self._newcomers += len(sighting.born)
        if self.idle and seen:  # after an empty scene, ticks fall in step with the frames anew
            self.idle, self._origin, self._ticks = False, self._now, -1
        return left

    @property
    def ticks_due(self) -> int:
        if self.idle:
            return 0
        return floor((self._now - self._origin) / TICK_SECONDS + EARLY) - self._ticks

    def follow_only(self, profiles: Floats, edge: float) -> list[int]:
        """Want those who fit a profile, and set the others aside if their x is past `edge`.

        Returns the rows of those who leave the window.
        """
        mark_wanted(self.tracks, self.window.people, profiles, self._now)
        rows = np.empty(len(self.tracks), np.int64)
        gone, back, self.aside = set_aside(self.tracks, self.window.people, self._now, edge, rows)
        self._newcomers += back
        return list(rows[:gone].tolist())

    def slides(self) -> Iterator[None]:
        """Slide the window up to the last frame, pausing at each tick for the caller to revise."""
        if (due := self.ticks_due) <= 0:
            return
        self._ticks += due
        for tick in range(self._ticks - min(due, LENGTH) + 1, self._ticks + 1):
            t = self._origin + tick * TICK_SECONDS
            self.t = float(self.window.chain["epoch"]) + t
            self._make_room()
            slide(self.window, self.tracks, self.areas, t)
            yield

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
        if len(people) < rows or len(pairs) < links:
            people = grown(people[: chain["rows"]], max(len(people), rows * 2))
            pairs = grown(pairs[: chain["pairs"]], max(len(pairs), links * 3 // 2))
            used = sums["of"][:, : chain["cells"] + 1]
            sums = np.zeros((RING, len(people) + len(pairs) + 1), SUMS)
            sums["of"][:, : used.shape[1]] = used
            self.window = Window(people, pairs, sums, chain, model)
