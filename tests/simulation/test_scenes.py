from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from streamact.core.errors import Refusal
from streamact.simulation import simulate
from streamact.simulation.scene import film
from streamact.simulation.script import Script

seeded = settings(derandomize=True, deadline=None, max_examples=12)
seeds = st.integers(0, 2**32)


def rows_of(scene):
    return scene.truth.hstack(scene.table.select("x", "y"))


def story(truth, id):
    """A person's states without their times."""
    own = truth.filter(pl.col("id") == id)
    states = own.select(pl.concat_str("activities", "gait", separator=":")).to_series()
    return states.rle().struct.field("value").to_list()


def test_a_meeting_lasts_from_the_first_step_towards_it_until_one_person_is_left():
    script = Script(np.random.default_rng(0))
    meeting = script.meeting(0j, 2)
    waiter, guest = script.enter_waiting(0, meeting), script.enter(0, 8 + 0j)
    arrival = script.join(guest, meeting, 3)
    script.go(guest, 8j, 20)
    script.stay(waiter, 25)
    truth = film(script, 25, 10, 0).truth

    assert story(truth, 1) == [":STAND", "MEET:STAND", ":STAND"]
    assert story(truth, 2) == [":STAND", "MEET/MOVE_TO:WALK", "MEET:STAND", "MOVE_TO:WALK"]
    meeting_rows = truth.filter(pl.col("activities").str.starts_with("MEET"))
    assert meeting_rows["party"].n_unique() == 1
    assert meeting_rows.group_by("id").agg(pl.min("t"))["t"].to_list() == [3, 3]
    together = truth.filter(pl.col("group") != "")["t"]
    assert (together.min(), together.max()) == pytest.approx((arrival, 19.9), abs=0.1)


def test_people_first_seen_standing_together_are_a_meeting():
    script = Script(np.random.default_rng(0))
    script.stay(script.enter_waiting(0, script.meeting(0j, 2), 2), 5)
    truth = film(script, 5, 10, 0).truth
    assert truth.select("gait", "activities").unique().rows() == [("STAND", "MEET")]
    assert (truth["group"] != "").all()


@seeded
@given(seeds)
def test_four_meet_on_the_side_and_go_on_together_to_the_fifth(seed):
    truth = simulate("nested", seed).truth
    stories = [" ".join(story(truth, id)) for id in range(1, 6)]
    assert sum("MEET/MEET:STAND MEET/MOVE_TO:WALK MEET:STAND" in one for one in stories) == 4
    assert sum("MEET/MEET" in one for one in stories) == 4
    assert truth.filter(pl.col("activities").str.starts_with("MEET"))["party"].n_unique() == 1
    assert truth.filter(pl.col("group") != "").group_by("t", "group").len()["len"].max() == 5


@seeded
@given(seeds)
def test_meetings_exchange_members_and_never_nest(seed):
    truth = simulate("exchange", seed).truth
    assert truth["id"].n_unique() == 5
    assert not truth["activities"].str.contains("MEET/MEET").any()
    met = truth.filter(pl.col("activities") == "MEET")
    assert met["party"].n_unique() >= 4
    assert met.group_by("id").agg(pl.n_unique("party"))["party"].min() >= 2


@seeded
@given(seeds, st.sampled_from(["exchange", "nested", "lobby"]))
def test_the_truth_describes_the_motion(seed, name):
    rows = rows_of(simulate(name, seed, noise=0))
    speed = (pl.col("x").diff() ** 2 + pl.col("y").diff() ** 2).sqrt() / pl.col("t").diff()
    rows = rows.with_columns(speed=speed.over("id")).drop_nulls()
    for gait, slowest, fastest in (("STAND", 0, 0.5), ("WALK", 0.4, 2.1), ("RUN", 2.0, 5.5)):
        speeds = rows.filter(pl.col("gait") == gait)["speed"]
        assert speeds.is_empty() or speeds.is_between(slowest, fastest).mean() > 0.97
    assert rows.select(pl.col("speed").diff().over("id").abs().max()).item() * 10 < 6  # m/s/s

    moving = rows["activities"].str.ends_with("MOVE_TO")
    assert (moving == (rows["gait"] != "STAND")).all()
    assert ((rows["party"] == "") == rows["activities"].is_in(["", "QUEUE"])).all()
    across = (pl.max("x") - pl.min("x")) ** 2 + (pl.max("y") - pl.min("y")) ** 2
    groups = rows.filter(pl.col("group") != "").group_by("t", "group")
    groups = groups.agg(across.sqrt(), pl.n_unique("party", "gait", "activities"))
    assert groups["x"].max() < 4
    assert groups.select(pl.max("party", "gait", "activities")).row(0) == (1, 1, 1)


def test_the_seed_decides_the_scene_and_the_tracker_only_samples_it():
    slow, fast = (rows_of(simulate("exchange", 3, fps, noise=0)) for fps in (2.5, 30))
    assert slow.equals(fast.join(slow.select("t", "id"), on=["t", "id"]).sort("t", "id"))
    error = simulate("exchange", 3, 30, noise=0.1).xy - fast.select("x", "y").to_numpy()
    assert error.std() == pytest.approx(0.1, rel=0.1)
    assert not np.array_equal(simulate("nested", 1).xy[:50], simulate("nested", 2).xy[:50])


def test_a_crowd_keeps_its_size_and_mix_with_ever_new_ids():
    scene = simulate("crowd", people=200, seconds=40, fps=2.5, noise=0)
    frames = list(scene.frames())
    assert all(180 <= len(frame.ids) <= 200 for frame in frames)
    assert len(scene.tracks()) > 600
    assert len(set(scene.route_labels.values())) == 12
    assert 0.4 < (scene.truth["group"] != "").mean() < 0.6
    assert 0.1 < (scene.truth["gait"] == "STAND").mean() < 0.3
    nearest = np.concatenate([cKDTree(f.xy).query(f.xy, 2)[0][:, 1] for f in frames])
    assert (nearest < 0.25).mean() < 0.01


def test_the_lobby_has_every_route_and_activity():
    scene = simulate("lobby")
    assert len(set(scene.route_labels.values())) == 5
    assert set(scene.truth["gait"]) == {"STAND", "WALK", "RUN"}
    assert set(scene.truth["activities"]) >= {"", "MOVE_TO", "MEET", "MEET/MOVE_TO", "QUEUE"}
    tracks = scene.tracks()
    for a, b in combinations(scene.route_labels, 2):
        if (
            scene.route_labels[a] == scene.route_labels[b]
            and max(tracks[a][-1, 0], tracks[b][-1, 0]) < 89
        ):
            assert np.linalg.norm(tracks[a][-1, 1:] - tracks[b][-1, 1:]) < 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scene": "beach"}, "choose from lobby"),
        ({"scene": "lobby", "people": 3}, "no number of people"),
        ({"scene": "nested", "seconds": 3}, "takes no length"),
        ({"scene": "crowd", "people": 10**7}, "past the limit"),
        ({"scene": "crowd", "seconds": float("nan")}, "at least one"),
        ({"scene": "crowd", "fps": 0}, "fps must be"),
    ],
)
def test_impossible_scenes_are_refused(arguments, cause):
    with pytest.raises(Refusal, match=cause):
        simulate(**arguments)
