import polars as pl
import pytest

from streamact.simulation import SCENES, simulate


def test_a_faulty_tracker_loses_renames_and_swaps_people_but_the_truth_knows_them():
    clean, broken = simulate("lobby", 3), simulate("lobby", 3, faults=2)
    truth = broken.truth
    assert 0.7 * len(clean.t) < len(truth) < 0.95 * len(clean.t)
    assert truth["id"].n_unique() > 1.5 * truth["person"].n_unique()
    assert truth.group_by("id").agg(pl.col("person").n_unique())["person"].max() > 1
    assert not truth.select("t", "id").is_duplicated().any()
    both = truth.join(clean.truth, left_on=["t", "person"], right_on=["t", "id"])
    assert both["activities"].equals(both["activities_right"])
    assert len(both) == len(truth)


def test_overlapping_cameras_see_everyone_and_some_twice():
    whole, split = simulate("lobby", 3), simulate("lobby", 3, cameras=3)
    assert set(split.persons.tolist()) == set(whole.ids.tolist())
    assert len(whole.t) < len(split.t) < 2 * len(whole.t)
    frames = list(split.frames_by_feed())
    assert {feed for feed, _ in frames} == {"camera-1", "camera-2", "camera-3"}
    assert [frame.t for _, frame in frames] == sorted(frame.t for _, frame in frames)
    assert all(len(set(frame.ids.tolist())) == len(frame.ids) for _, frame in frames)


@pytest.mark.parametrize("name", SCENES)
def test_a_collective_activity_is_in_the_truth_of_its_own_scene_alone(name):
    outermost = simulate(name, fps=2).truth["activities"].str.split("/").list.first()
    own = {"lobby": "QUEUE", "queue": "QUEUE", "crush": "CROWD", "follow": "FOLLOW"}
    assert set(outermost) - {"", "MEET", "MOVE_TO"} == {own.get(name)} - {None}
