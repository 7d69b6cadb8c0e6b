from collections import Counter
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.core.frame import Frame
from streamact.scoring import Tally, pooled, score, states_table

state = st.fixed_dictionaries(
    {
        "gait": st.sampled_from(["", "STAND", "WALK", "RUN"]),
        "group": st.sampled_from(["", "1", "2"]),
        "activities": st.sampled_from(["", "MEET", "MOVE_TO", "MEET/MEET/MOVE_TO"]),
        "party": st.sampled_from(["", "1", "2"]),
    }
)
frames = st.lists(st.lists(st.tuples(state, state), min_size=1, max_size=6), min_size=1, max_size=4)


def by_sets(frames):
    """The paper's definitions, with explicit sets of people."""
    counts = Counter()

    def count(name, said, true):
        counts.update({(name, 0): len(said & true), (name, 1): len(said), (name, 2): len(true)})

    for frame in frames:
        both = said, true = list(zip(*frame, strict=True))
        people = range(len(frame))
        for gait in ("STAND", "WALK", "RUN"):
            known = [j for j in people if true[j]["gait"]]
            count(gait, *({j for j in known if side[j]["gait"] == gait} for side in both))
        for label in ("MOVE_TO", "MEET"):
            count(label, *({j for j in people if label in side[j]["activities"]} for side in both))
        for level, pairs, columns in (
            ("physical groups", "pairs together", ["group"]),
            ("intentional groups", "pairs in a party", ["party", "group"]),
        ):
            nodes = [
                [next(((c, side[j][c]) for c in columns if side[j][c]), j) for j in people]
                for side in (said, true)
            ]
            for j in people:
                count(level, *({k for k in people if node[k] == node[j]} for node in nodes))
            everyone = list(combinations(people, 2))
            count(pairs, *({(j, k) for j, k in everyone if n[j] == n[k]} for n in nodes))
    return {name: Tally(*(counts[name, i] for i in range(3))) for name, _ in counts}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(frames)
def test_the_counts_equal_those_of_explicit_sets(frames):
    states, truth = (
        pl.DataFrame(
            {"t": float(t), "id": id, **both[side]}
            for t, frame in enumerate(frames)
            for id, both in enumerate(frame)
        )
        for side in (0, 1)
    )
    assert score(states.reverse(), truth) == by_sets(frames)


def test_a_worked_example():
    frame = Frame(0.0, [1, 2, 3, 4], [[0, 0]] * 4)
    blank = {name: [""] * 4 for name in ("gait", "activities", "party")}
    states = states_table([frame], [blank | {"group": ["a", "a", "b", "b"]}])
    truth = pl.DataFrame({"t": 0.0, "id": [1, 2, 3, 4], "group": ["x", "x", "x", ""]})
    tallies = score(states, truth)
    assert tallies == {"physical groups": Tally(6, 8, 10), "pairs together": Tally(1, 2, 3)}
    pairs = pooled([tallies, tallies])["pairs together"]
    assert pairs == (2, 4, 6)
    assert (pairs.precision, pairs.recall, pairs.f1) == pytest.approx((1 / 2, 1 / 3, 0.4))
