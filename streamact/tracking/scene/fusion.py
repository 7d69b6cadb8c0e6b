"""Keeps one person for all the cameras that see them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from math import inf

import numpy as np

from streamact.core.arrays import Ints, grown
from streamact.core.compiled.records import NOBODY
from streamact.core.sighting import GONE, Person, Sighting
from streamact.tracking.clock import FIRST_PERIOD
from streamact.tracking.people import VACANT, People
from streamact.tracking.scene.views import OFFSET, SQUARES, VIEW, State, fuse, match, observe
from streamact.tracking.slots import SlotPool

MATCH_SECONDS = 0.4  # between two matchings of a camera in which nobody has appeared
FRAMES_SEEN = 2.5  # A view counts as seen for so many of its camera's frame intervals.
_NONE = np.empty(0, np.int64)


class Fusion:
    """Takes each camera's own sightings, whose people are its views."""

    def __init__(self, names: Callable[[], str]) -> None:
        self.people = People()
        self.overlaps = Counter[str]()  # by camera: its people whom another camera already saw
        self._names = names
        self._state = State(np.zeros(0, VIEW), np.zeros(SQUARES, OFFSET))
        self._pool = SlotPool(self._grow_views)
        self._shown: list[tuple[str, Person]] = []  # each view's camera, and who it is there
        self._grow_views(0)
        self._views_in: dict[str, Ints] = {}  # by camera, then by its slot
        self._views_of: dict[int, set[int]] = defaultdict(set)  # by person
        self._matched: dict[str, float] = {}
        self._born_at = np.zeros(0)  # by person, in births
        self._source = np.zeros(0, np.int64)  # the view whose id they go by
        self._births = count()
        self._vacated: set[int] = set()  # people who have lost a view in this frame

    def observe(self, camera: str, seen: Sighting, own: People, now: float, period: float) -> None:
        views = self._follow_changes(camera, seen)[seen.slots]
        while own.renamed:
            if (slot := own.renamed.pop().slot) != GONE:
                self._rename(self._views_in[camera].item(slot))
        number = list(self._views_in).index(camera)
        times = seen.t, now, FRAMES_SEEN * (period or FIRST_PERIOD)
        appeared = observe(self._state, number, times, views, seen.xy, seen.noise)
        is_due = not 0 <= seen.t - self._matched.get(camera, -inf) < MATCH_SECONDS - 1e-4
        if is_due:
            self._matched[camera] = seen.t
        if len(views) and (appeared or is_due or len(seen.handovers)):
            people = match(self._state, number, seen.t, views, self._born_at, is_due)
            changed = (people != self._person[views]) | (people == NOBODY)
            for view, person in zip(views[changed].tolist(), people[changed].tolist(), strict=True):
                self._move(view, person)
        self._end_vacated()

    def sighting(self, now: float) -> Sighting:
        before = self._source.copy()
        slots, xy, noise = fuse(self._state, now, self._source, self.people.is_new)
        for slot in (self._source != before).nonzero()[0].tolist():
            self._rename(self._source.item(slot))
        return self.people.sighting(now, slots, xy, noise)

    def slots_of(self, camera: str, own: Ints) -> Ints:
        """Return the scene's slot for each of a camera's own."""
        slots, known = np.full(len(own), GONE), own != GONE
        if known.any():
            slots[known] = self._person[self._views_in[camera][own[known]]]
        return slots

    def forget(self, camera: str) -> None:
        views = self._views_in.get(camera, _NONE)
        for slot in (views != NOBODY).nonzero()[0].tolist():
            self._drop(views, slot)
        self._end_vacated()

    def _follow_changes(self, camera: str, seen: Sighting) -> Ints:
        """Bring a camera's views into line with its people. Returns the view of each slot."""
        views = self._views_in.setdefault(camera, _NONE)
        if len(views) < len(seen.people):
            views = self._views_in[camera] = grown(views, len(seen.people), NOBODY)
        for slot in seen.born.tolist():
            view = views[slot] = self._pool.take()
            self._shown[view] = camera, seen.people[slot]
            self._person[view], self._is_person[view] = NOBODY, seen.is_person[slot]
        if len(seen.handovers):
            self._pass_motion([(views.item(a), views.item(b)) for a, b in seen.handovers.tolist()])
        for slot in seen.ended.tolist():
            if views[slot] != NOBODY:
                self._drop(views, slot)
        return views

    def _pass_motion(self, pairs: list[tuple[int, int]]) -> None:
        """Follow a camera's handovers, which all happen at once."""
        records, (sources, targets) = self._state.views, map(list, zip(*pairs, strict=True))
        for field in ("recent", "t", "live"):
            records[field][targets] = records[field][sources]
        self._visible[sources] = False
        for source, target in pairs:
            self._hand_over(source, self._person.item(target))

    def _move(self, view: int, slot: int) -> None:
        camera, shown = self._shown[view]
        if slot == NOBODY:
            is_person = self._is_person[view]
            slot = self.people.admit(self._names(), f"{camera}/{shown.id}", shown.kind, is_person)
            if slot >= len(self._source):
                self._source = grown(self._source, len(self.people.live))
                self._born_at = grown(self._born_at, len(self.people.live))
            self._source[slot], self._born_at[slot] = view, next(self._births)
        elif self._person[view] == NOBODY:
            self.overlaps[camera] += 1
        self._hand_over(view, slot)
        self._detach(view)
        self._person[view], self._held[view] = slot, 0.0
        self._views_of[slot].add(view)

    def _hand_over(self, view: int, slot: int) -> None:
        """Tell that a view's track is someone else's, unless other cameras still see its person."""
        old, visible = self._person.item(view), self._visible
        if NOBODY in (old, slot) or old == slot:
            return
        if not any(visible[other] for other in self._views_of[old] - {view}):
            self.people.hand_over(old, slot)

    def _detach(self, view: int) -> None:
        if (slot := self._person.item(view)) != NOBODY:
            self._views_of[slot].discard(view)
            self._vacated.add(slot)

    def _drop(self, views: Ints, slot: int) -> None:
        view, views[slot] = views.item(slot), NOBODY
        self._detach(view)
        self._person[view], self._live[view], self._visible[view] = NOBODY, False, False
        self._pool.release(view)

    def _end_vacated(self) -> None:
        for slot in sorted(self._vacated):
            if not self._views_of[slot]:
                self.people.end(slot)
        self._vacated.clear()
        self._pool.recycle()

    def _rename(self, view: int) -> None:
        slot = self._person.item(view)
        if slot != NOBODY and self._source[slot] == view:
            camera, shown = self._shown[view]
            self.people.rename(slot, f"{camera}/{shown.id}")

    def _grow_views(self, size: int) -> None:
        views = grown(self._state.views, size)
        self._state = self._state._replace(views=views)
        self._person, self._held, self._live = views["person"], views["held"], views["live"]
        self._visible, self._is_person = views["visible"], views["is_person"]
        self._shown += [("", VACANT)] * (size - len(self._shown))
