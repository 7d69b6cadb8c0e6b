from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.core.frame import Frame
from streamact.tracking.adapters import message_of
from streamact.tracking.ground.rows import Rows
from streamact.tracking.tracks import roster as roster_module
from streamact.tracking.tracks.roster import Roster


class Watched:
    def __init__(self):
        self.skipped, self.broken = Counter(), Counter()
        self.roster = Roster(self.skipped, self.broken)
        self.births = 0

    def see(self, t, ids, xy, is_person=None):
        """Return who was seen where."""
        message = message_of(Frame(t, ids, xy))
        flags = np.array(is_person or [], bool)
        rows = Rows(t, message.ids, message.xy, np.zeros((len(ids), 3)), None, flags, None, message)
        kept, self.slots = self.roster.see(rows, 1.5, 1.5, 0.0)
        self.births = self.roster.tracks["serial"].max(initial=0)
        places = rows.xy if kept is None else rows.xy[kept]
        return {
            self.roster.ids[s]: tuple(at) for s, at in zip(self.slots, places.tolist(), strict=True)
        }


@pytest.mark.parametrize(
    "id", [-1, None, 2**64 - 1, "", "-1", " Null", str(2**64 - 1), np.nan, 1.5, 2.0**64, 10**200]
)
def test_ids_that_name_nobody_are_skipped(id):
    w = Watched()
    for t in (0.0, 0.1):
        assert w.see(t, [id, 0, id], [[0, 0], [1, 1], [2, 2]]) == {0: (1, 1)}
    assert w.skipped == {"missing_id": 4}


@pytest.mark.parametrize(
    ("sent", "known_as"),
    [
        ([2**64 - 2, 2**64 - 3], [2**64 - 2, 2**64 - 3]),
        (np.array([2**64 - 2, 2**63], np.uint64), [2**64 - 2, 2**63]),
        ([2**100, -2], [str(2**100), -2]),
        (np.array([4.0, 0.0], np.float32), [4, 0]),
        ([np.int32(4), np.str_("a")], [4, "a"]),
        (np.array(["0b6f", "é"]), ["0b6f", "é"]),
        ([7, "7"], [7, "7"]),
        (["\ud800", "b"], ["\\ud800", "b"]),
    ],
)
def test_ids_keep_their_identity_in_a_form_that_can_be_sent(sent, known_as):
    w = Watched()
    w.see(0.0, sent, [[0, 0], [5, 5]])
    seen = w.see(0.1, sent[::-1], [[5, 5], [0, 0]])
    assert seen == dict(zip(known_as, [(0, 0), (5, 5)], strict=True))
    assert [type(id) for id in seen] == [type(id) for id in known_as[::-1]]
    assert (w.births, w.skipped) == (2, {})


def test_of_two_rows_with_one_id_the_nearer_continues_the_track():
    w = Watched()
    assert w.see(0.0, [1, 1], [[0, 0], [9, 9]]) == {1: (0, 0)}
    assert w.see(0.1, [1, 1], [[9, 9], [0.1, 0]]) == {1: (0.1, 0)}
    assert (w.births, w.skipped) == (1, {"duplicate_id": 2})


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300, None])
def test_a_bad_position_hides_a_track_and_starts_none(bad):
    w = Watched()
    w.see(0.0, [1], [[0, 0]])
    assert w.see(0.1, [1, 2], [[bad, 0], [0, bad]]) == {}
    assert w.see(0.2, [1], [[0, 0]]) == {1: (0, 0)}
    assert (w.births, w.skipped) == (1, {"bad_position": 2})


def walk(w, xs, fps=10):
    return [w.see(i / fps, [7], [[x, 0]]).get(7, (None,))[0] for i, x in enumerate(xs)]


def test_one_wild_position_is_skipped_and_the_track_goes_on():
    w = Watched()
    assert walk(w, [0, 0.1, 25, 0.3]) == [0, 0.1, None, 0.3]
    assert (w.births, w.skipped, w.broken) == (1, {"outlier": 1}, {})


@pytest.mark.parametrize("to", [3.6, 25])
def test_a_jump_breaks_the_track(to):
    w = Watched()
    assert walk(w, [0, 0.1, to, to + 0.1]) == [0, 0.1, None, to + 0.1]
    assert (w.births, w.broken) == (2, {"jump": 1})


@pytest.mark.parametrize("fps", [1, 2.5, 10, 60])
@pytest.mark.parametrize(
    "path", [lambda t: 30 * t, lambda t: 2 * np.maximum(t - 3, 0) ** 2], ids=["fast", "from rest"]
)
def test_a_car_is_one_track(fps, path):
    w = Watched()
    t = np.arange(12 * fps) / fps
    walk(w, path(t) + np.random.default_rng(0).normal(0, 0.3, len(t)), fps)
    assert (w.births, w.skipped) == (1, {})


def test_an_id_that_comes_back_late_is_someone_new():
    w = Watched()
    for t in (0.0, 1.4, 3.0):
        w.see(t, [1], [[0, 0]])
    assert (w.births, w.broken) == (2, {"id_reused": 1})


def test_a_class_may_flicker_but_a_lasting_change_starts_a_new_track():
    w = Watched()
    for i in range(30):
        w.see(i / 10, [1, 2], [[0, 0], [5, 5]], [i % 5 != 4, i > 0])
    assert w.roster.tracks["is_person"][w.slots].all()
    assert (w.births, w.broken) == (3, {"class_changed": 1})


def test_tracks_past_the_limit_are_skipped(monkeypatch):
    monkeypatch.setattr(roster_module, "MAX_TRACKS", 3)
    w = Watched()
    assert len(w.see(0.0, range(5), np.zeros((5, 2)))) == 3
    assert w.skipped == {"too_many_tracks": 2}


ROW = st.tuples(st.integers(-1, 25), st.sampled_from([0.0, 0.5, 50.0, np.nan]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([0.1, 1, 2]), st.lists(ROW, max_size=25)), max_size=12))
def test_a_slot_stays_with_its_id_and_every_row_is_accounted_for(frames):
    twin = Watched()  # given arrays, mostly
    w, t, serials, rows_in, rows_out = Watched(), 0.0, {}, 0, 0
    for dt, rows in frames:
        t += dt
        seen = w.see(t, [id for id, _ in rows], [[x, 0] for _, x in rows])
        ids = np.array([id for id, _ in rows], np.int32)
        assert twin.see(t, ids if len(ids) % 4 else list(ids), [[x, 0] for _, x in rows]) == seen
        assert (twin.slots.tolist(), twin.skipped) == (w.slots.tolist(), w.skipped)
        assert {(id, x) for id, (x, _) in seen.items()} <= set(rows)
        assert len(seen) == len(w.slots)
        for slot in w.slots:
            track = slot, w.roster.ids[slot]
            assert serials.setdefault(w.roster.tracks["serial"][slot], track) == track
        rows_in, rows_out = rows_in + len(rows), rows_out + len(seen)
    assert rows_in == rows_out + w.skipped.total()
