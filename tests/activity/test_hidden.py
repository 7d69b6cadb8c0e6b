"""People whom the tracker loses for a while, or names wrongly."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streamact import Engine, explain
from streamact.config.site import Site
from streamact.simulation import simulate
from tests.activity.windows import Run, run_of
from tests.engine.feeds import film, pick, play
from tests.tracking.scenes import Tracking


def couple(t):
    """2 is hidden from t = 10 to 13, and comes back as 7."""
    second = {} if 10 < t < 13 else {2 if t <= 10 else 7: (1.3 * t, 0.7)}
    return {1: (1.3 * t, 0)} | second


def test_someone_hidden_keeps_their_group_and_journey():
    ends = pick(play(film(couple, 20))[0], change="end")
    lasting = [(e.label, e.members) for e in ends if e.reason == "closed" and e.since < 2]
    assert sorted(lasting) == [("GROUP", (1, 7)), ("MOVE_TO", (1, 7)), ("WALK", (1, 7))]
    assert all(e.t < 2 or e.reason in ("closed", "merged", "retracted") for e in ends)


def test_someone_hidden_is_where_their_companion_has_led():
    def turning(t):
        x, y = 1.3 * min(t, 10), 1.3 * max(t - 10, 0)
        return {1: (x, y)} | ({2: (x, y + 0.7)} if t < 9.5 else {})

    run = Run(run_of([]).recogniser, Tracking(6))
    for frame in film(turning, 12.5):
        run.push(frame)
        run.recogniser.revise(8)
    seen, hidden = run.recogniser.evidence.observed[:2]
    assert (hidden["x"] - seen["x"], hidden["y"] - seen["y"]) == pytest.approx((0, 0.7), abs=0.3)


@pytest.mark.parametrize("ending", ["left", "closed", "silent"])
def test_events_last_until_their_people_were_last_seen(ending):
    engine, events = Engine(), []
    seconds = 30 if ending == "left" else 10.6
    for frame in film(lambda t: {1: (50, 50)} | ({2: (1.3 * t, 0)} if t < 10 else {}), seconds):
        events += engine.push(frame)
    events += engine.silence(60) if ending == "silent" else engine.close()
    ends = pick(events, members=(2,), change="end")
    assert [(event.label, event.reason, event.until) for event in ends] == [
        ("WALK", ending, pytest.approx(9.9)),
        ("MOVE_TO", ending, pytest.approx(9.9)),
    ]


def test_nothing_begins_for_people_who_are_all_hidden():
    """A stream of walkers vanishes at one spot, where they must not pile up into a crowd."""

    def stream(t):
        return {k: (x, k % 3) for k in range(120) if 0 < (x := 1.2 * (t - k / 3)) < 10}

    events, _ = play(film(stream, 40))
    assert {event.label for event in events} <= {"WALK", "MOVE_TO", "GROUP"}


@pytest.mark.parametrize("cameras", [1, 2])
def test_explain_names_people_at_least_as_well_as_the_live_engine(cameras):
    scene = simulate("lobby", seed=2, faults=1, cameras=cameras)
    site = Site.model_validate({"feeds": {"default": {"scene": "all"}}} if cameras > 1 else {})
    frames = [replace(frame, feed=camera) for camera, frame in scene.frames_by_feed()]
    feed = "all" if cameras > 1 else "default"
    engine, live = Engine(config=site, feed=feed), []
    for frame in frames:
        engine.push(frame)
        live += engine.states()["person"]
    mended = [
        name for states in explain(frames, site, feed=feed).states for name in states["person"]
    ]

    def mistakes(names):
        rows = pl.DataFrame({"said": names, "true": scene.persons})
        commonest = rows.group_by("said", "true").len().group_by("true").agg(pl.max("len"))
        return len(rows) - commonest["len"].sum()

    assert mistakes(mended) < mistakes(live) < 0.15 * len(live)


def test_explain_undoes_a_swap_from_the_frame_at_which_it_happened():
    rng = np.random.default_rng(0)

    def swapping(t):
        places = [rng.normal((1.3 * t, y), 0.02) for y in (0, 0.8)]
        return dict(zip((1, 2) if t < 20 else (2, 1), places, strict=True))

    states = explain(film(swapping, 30)).states
    assert {tuple(frame["person"]) for frame in states} == {("p1", "p2")}
