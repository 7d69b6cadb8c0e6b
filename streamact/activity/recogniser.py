"""Owns the window, and drives the detectors and the sampler over it."""

from collections.abc import Iterator
from math import exp, floor, log

import numpy as np

from streamact.activity.detect import detect
from streamact.activity.grammar import GRAMMAR, TICK_SECONDS, Grammar, states
from streamact.activity.model import Parameters, build_model, default_parameters
from streamact.activity.sampler import MOVES
from streamact.activity.slide import slide
from streamact.activity.window import (
    ALL,
    CHAIN,
    LENGTH,
    MAX_LINKS,
    MAX_PLACES,
    NOBODY,
    PAIR,
    PERSON,
    PLACE,
    TRACK,
    Record,
    Window,
)
from streamact.sighting import Sighting

EARLY = 0.23  # a frame this share of a tick too early still counts, so that jitter skips none


class Recogniser:
    def __init__(
        self, seed: int, parameters: Parameters | None = None, grammar: Grammar = GRAMMAR
    ) -> None:
        chain: Record = np.zeros(1, CHAIN)[0]
        chain.random = np.random.SeedSequence(seed % 2**64).generate_state(1, np.uint64)[0]
        chain.editable, chain.heat = ALL, 1.0
        model = build_model(parameters or default_parameters(), grammar)
        self.grammar, self.states = grammar, states(grammar)
        self.hosts: list[bool] = model["hosts"].tolist()
        self._calibration: list[float] = model["calibration"].tolist()
        self.window = Window(np.zeros(0, PERSON), np.zeros(0, PAIR), chain, model)
        self.tracks: Record = np.zeros(0, TRACK)
        self.places: Record = np.zeros(MAX_PLACES, PLACE)
        self.t = 0.0  # of the newest tick
        self._origin = 0.0
        self._ticks = 0  # since the origin
        self._idle = True
        self._clusters = 0

    def detect(self, sighting: Sighting) -> dict[int, float]:
        """Take in a frame. Returns the rows of those who have left, and when each was last seen."""
        if len(self.tracks) < len(sighting.is_person):
            self.tracks = _enlarged(self.tracks, len(sighting.is_person), len(self.tracks))
        left = {}
        for slot in sighting.ended.tolist():
            track = self.tracks[slot]
            if track["live"] and (row := int(track["row"])) != NOBODY:
                self.window.people[row]["slot"] = NOBODY
                left[row] = float(track["t"])
            track["live"] = False
        if len(sighting.ended) and not self.tracks["live"].any():
            self._idle = True

        seen = detect(
            self.tracks,
            self.window.model,
            sighting.t,
            sighting.slots,
            sighting.xy,
            sighting.is_person,
            self._clusters,
        )
        self._clusters += seen
        if self._idle and seen:  # after an empty scene, ticks fall in step with the frames anew
            self._idle, self._origin, self._ticks = False, sighting.t, -1
        return left

    def slides(self, t: float) -> Iterator[None]:
        """Slide the window up to time `t`, pausing after each tick for the caller to revise."""
        due = floor((t - self._origin) / TICK_SECONDS + EARLY)
        if self._idle or due <= self._ticks:
            return
        done, self._ticks = self._ticks, due
        for tick in range(max(done, due - LENGTH) + 1, due + 1):
            self.t = self._origin + tick * TICK_SECONDS
            self._make_room()
            slide(self.window, self.tracks, self.places, self.t)
            yield

    def calibrated(self, p: float) -> float:
        """Turn the chain's marginal for a group into the chance that its people are together."""
        slope, offset = self._calibration
        return 1 / (1 + exp(-offset - slope * log((p + 0.01) / (1.01 - p))))

    def move_counts(self) -> dict[str, tuple[int, int]]:
        chain = self.window.chain
        counts = zip(chain["proposed"].tolist(), chain["accepted"].tolist(), strict=True)
        return dict(zip(MOVES, counts, strict=True))

    def _make_room(self) -> None:
        """Kernels cannot grow arrays, so allow for the worst. Untouched zeros cost no memory."""
        people, pairs, chain, model = self.window
        rows = int(chain["rows"]) + len(self.tracks)
        if len(people) < rows:
            people = _enlarged(people, 2 * rows, chain["rows"])
            pairs = _enlarged(pairs, rows * MAX_LINKS, chain["pairs"])
            self.window = Window(people, pairs, chain, model)


def _enlarged(records: Record, size: int, used: int) -> Record:
    larger = np.zeros(size, records.dtype)
    larger[:used] = records[:used]
    return larger
