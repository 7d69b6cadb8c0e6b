"""Turns one feed's messages into rows: seconds, metres, and only the classes that are wanted."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamact.config.feeds import FeedSettings
from streamact.core.arrays import Bools, Floats
from streamact.core.geometry.homography import to_ground
from streamact.core.message import IGNORED, NON_PERSON, SECONDS, BadMessage, Message, class_name
from streamact.tracking.ground.exclusion import Exclusion
from streamact.tracking.ground.foot_smoothing import FootSmoother
from streamact.tracking.ground.noise import carry_wobble
from streamact.tracking.ground.placeholders import Placeholders
from streamact.tracking.ground.rows import Rows
from streamact.tracking.ground.units import HOW_TO_CALIBRATE, UnitCheck

_CLASSES_REMEMBERED = 1000
_WANTED, _PERSON = 1, 2
_ALL_PEOPLE = np.empty(0, np.bool_)


class Intake:
    def __init__(
        self,
        settings: FeedSettings,
        skipped: Counter[str] | None = None,
        exclusion: Exclusion | None = None,
    ) -> None:
        self.exclusion = exclusion
        self._placeholders = Placeholders()
        self.skipped = Counter[str]() if skipped is None else skipped
        self._settings = settings
        self._ground = ground = settings.ground()
        self._smoother = FootSmoother() if ground is not None and ground[2, :2].any() else None
        self._per_second = SECONDS[settings.time_unit]
        self._units = UnitCheck()
        self._people = _names(settings.people)
        self._wanted = self._people if settings.classes is None else _names(settings.classes)
        if self._wanted & self._people:
            self._wanted |= self._people  # asking for "person" also asks for class 0
        self._kinds: dict[Any, int] = {}  # class -> its flags
        self._noticed: set[str] = set()
        self._notices: list[str] = []

    def rows(self, message: Message) -> Rows:
        t = message.t / self._per_second
        ids = message.ids
        if not len(ids):
            return Rows(
                t, ids, np.empty((0, 2)), np.empty((0, 3)), None, _ALL_PEOPLE, None, message
            )
        noise = np.zeros((len(ids), 3))
        xy, beyond = self._positions(t, message, noise)
        keep = self._skip(
            "placeholder", self._placeholders.find(message, self._ground is not None), None
        )
        is_person: Bools | None = None
        if message.classes is not None:
            unwanted, is_person = self._classify(message.classes)
            keep = self._skip("other_class", unwanted, keep)
        elif self._settings.classes is not None:
            self._notice("no classes", "the rows have no classes to choose by, so all are people")
        if (least := self._settings.min_score) is not None:
            if message.scores is None:
                self._notice("no scores", "the rows have no scores, so none is skipped as too low")
            else:
                keep = self._skip("low_score", message.scores < least, keep)
        keep = self._skip("beyond_horizon", beyond, keep)
        if self.exclusion:
            keep = self._skip("excluded", self.exclusion.excluded(xy), keep)
        flags = _ALL_PEOPLE if is_person is None else is_person
        boxes = None if self._ground is None else message.boxes
        rows = Rows(t, ids, np.ascontiguousarray(xy), noise, boxes, flags, None, message)
        if keep is not None:
            rows = rows.take(np.flatnonzero(keep))
        if self._ground is None:
            self._check_units(rows)
        return rows

    def take_notice(self) -> str | None:
        """Return a doubt about the feed that its user should hear. Each is given once."""
        return self._notices.pop(0) if self._notices else None

    def _positions(self, t: float, message: Message, noise: Floats) -> tuple[Floats, Bools | None]:
        """Return the positions, and which are beyond the horizon. Boxes fill in `noise`."""
        if self._ground is None:
            if message.xy is None:
                raise BadMessage("uncalibrated", f"the tracks are in pixels: {HOW_TO_CALIBRATE}")
            return message.xy, None
        if message.boxes is None:
            assert message.xy is not None
            return to_ground(self._ground, message.xy)
        wobble = np.zeros(len(noise))
        carry_wobble(self._ground, message.boxes, noise, wobble)
        with np.errstate(all="ignore"):
            pixels = (message.boxes[:, :2] + message.boxes[:, 2:]) / 2
        if self._settings.anchor == "feet":
            pixels[:, 1] = message.boxes[:, 3]
            if self._smoother:
                pixels[:, 1] = self._smoother.lower_edges(t, message.ids, message.boxes, wobble)
        return to_ground(self._ground, pixels)

    def _classify(self, classes: list[Any]) -> tuple[Bools, Bools]:
        """Return which rows are not wanted, and which are people."""
        if len(self._kinds) > _CLASSES_REMEMBERED:
            self._kinds.clear()
        present = set(classes)
        for value in present.difference(self._kinds):
            name = class_name(value)
            person = name in self._people or not name
            wanted = "all" in self._wanted or name in self._wanted or name in ("", NON_PERSON)
            self._kinds[value] = _WANTED * (wanted and name != IGNORED) + _PERSON * person
        codes = np.frombuffer(bytes(map(self._kinds.__getitem__, classes)), np.uint8)
        if any(self._kinds[value] & _WANTED for value in present):
            self._noticed.add("classes")
        elif "classes" not in self._noticed:
            seen = ", ".join(sorted(repr(class_name(value)[:40]) for value in present)[:5])
            self._notice(
                "classes",
                f"the first rows are all of other classes ({seen}) and are skipped: choose "
                "classes with --classes, or `classes` and `people` in the site file",
            )
        return (codes & _WANTED) == 0, codes >= _PERSON

    def _skip(self, cause: str, bad: Bools | None, keep: Bools | None) -> Bools | None:
        if bad is None:
            return keep
        if keep is not None:
            bad = bad & keep
        if not (count := int(np.count_nonzero(bad))):
            return keep
        self.skipped[cause] += count
        return ~bad if keep is None else keep & ~bad

    def _check_units(self, rows: Rows) -> None:
        is_person = None if rows.message.classes is None else rows.is_person
        if doubt := self._units.check(rows.t, rows.ids, rows.xy, is_person):
            self._notice("fast", doubt)

    def _notice(self, topic: str, text: str) -> None:
        if topic not in self._noticed:
            self._noticed.add(topic)
            self._notices.append(text)


def _names(values: Iterable[Any]) -> set[str]:
    return {class_name(value) for value in values}
