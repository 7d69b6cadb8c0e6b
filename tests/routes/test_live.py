import numpy as np
import pytest

from streamact import Engine, Frame, train_routes
from tests.routes.sites import WAYS, backwards, follow, junction, paused, traffic, walk


def story(events, id):
    return [(e.change, e.label) for e in events if e.members == (id,)]


def one(corners, **options):
    return walk(corners, np.random.default_rng(5), spread=0.1, **options)


def without(track, start, seconds):
    return track[(track[:, 0] < start) | (track[:, 0] > start + seconds)]


@pytest.mark.parametrize(
    ("options", "disturb"),
    [
        pytest.param({}, lambda track: track, id="plain"),
        pytest.param({}, paused, id="pause"),
        pytest.param({}, lambda track: without(track, 7, 1.2), id="gap at the corner"),
        pytest.param({}, lambda track: track[len(track) * 2 // 5 :], id="late start"),
        pytest.param({"speed": 0.6}, lambda track: track, id="stroll"),
        pytest.param({"speed": 3.5}, lambda track: track, id="run"),
        pytest.param({"fps": 1}, lambda track: track, id="1 fps"),
        pytest.param({"fps": 50}, lambda track: track, id="50 fps"),
        pytest.param({}, lambda track: track + np.array([1.8e9, 0, 0]), id="epoch clock"),
    ],
)
def test_ordinary_tracks_are_named_and_raise_no_alarm(options, disturb):
    tracks, labels = traffic(3, seed=1, spread=0.2, **options)
    events, states = follow(junction().model, {id: disturb(t) for id, t in tracks.items()})
    for id, name in labels.items():
        assert story(events, id)[-1] == ("end", name)
        assert states[id][-1]["route"] == name
        assert states[id][-1]["route_p"] > 0.95
        assert states[id][-1]["unusual"] < 1


def test_the_frame_rate_hardly_changes_the_probabilities():
    track = one(WAYS["left"], fps=40, noise=0.01)
    fast, slow = (follow(junction().model, {0: track[::every]})[1][0] for every in (1, 8))
    probability = [
        [row["route_p"] if row["route"] == "left" else 1 - row["route_p"] for row in rows]
        for rows in (fast[::8], slow)
    ]
    assert np.abs(np.subtract(*probability)).mean() < 0.05


def test_routes_that_share_a_start_are_even_until_they_part():
    tracks, labels = traffic(25, seed=2)
    events, states = follow(junction().model, tracks)
    shared = [id for id, name in labels.items() if name in ("ahead", "left")]
    early = [states[id][len(states[id]) // 4] for id in shared]
    assert {row["route"] for row in early} <= {"ahead", "left"}
    assert np.mean([row["route_p"] for row in early]) < 0.7
    starts = [event for event in events if event.change == "start"]
    assert np.mean([event.label == labels[event.members[0]] for event in starts]) > 0.9
    for event in starts:
        if labels[event.members[0]] == "up":
            assert event.t < 2


def test_one_event_runs_from_confidence_until_the_track_leaves():
    short, long = one(WAYS["up"])[:60], one(WAYS["down"])
    events, _ = follow(junction().model, {7: short, 8: long})
    start, end = (event for event in events if event.members == (7,))
    assert (start.change, start.label, start.since, start.id) == ("start", "up", 0, end.id)
    assert start.t > 0 and start.p >= 0.8
    assert (end.change, end.reason, end.until) == ("end", "left", pytest.approx(5.9))
    assert end.position == pytest.approx(short[-1, 1:], abs=1e-3)
    assert (events[-1].members, events[-1].reason) == ((8,), "closed")


def test_a_change_of_mind_updates_the_same_event():
    ways = {f"ahead{i}": WAYS["ahead"] for i in range(14)} | {"left": WAYS["left"]}
    tracks, labels = traffic(5, ways=ways)
    model = train_routes(tracks, {id: name.rstrip("0123456789") for id, name in labels.items()})
    events, _ = follow(model.model, {0: one(WAYS["left"])})
    assert story(events, 0) == [("start", "ahead"), ("update", "left"), ("end", "left")]
    assert len({event.id for event in events}) == 1


def test_a_guess_with_no_successor_is_retracted():
    ways = {f"ahead{i}": WAYS["ahead"] for i in range(24)}
    ways |= {"a": [(0, 0), (8, 0), (8, 8), (2, 8)], "b": [(0, 0), (8, 0), (8, 8), (14, 8)]}
    tracks, labels = traffic(5, ways=ways, spread=0.02)
    model = train_routes(tracks, {id: name.rstrip("0123456789") for id, name in labels.items()})
    track = walk(ways["b"], np.random.default_rng(5), spread=0)
    events, _ = follow(model.model, {0: track})
    assert (events[0].label, events[1].reason) == ("ahead", "retracted")
    assert story(events, 0)[-1] == ("end", "b")
    assert events[-1].id != events[0].id


def test_standing_where_a_route_starts_announces_nothing():
    standing = paused(one(WAYS["up"])[:2])
    events, states = follow(junction().model, {0: standing})
    assert events == []
    assert {row["route"] for row in states[0][:50]} == {"up"}  # "down" ends there too


def test_backwards_tracks_are_unusual_unless_the_reverse_is_a_route():
    tracks, labels = traffic(5, seed=3, spread=0.2)
    events, _ = follow(junction().model, {id: backwards(track) for id, track in tracks.items()})
    due = {"ahead": "unusual", "left": "unusual", "up": "down", "down": "up"}
    assert {id: story(events, id)[-1][1] for id in tracks} == {
        id: due[name] for id, name in labels.items()
    }
    assert max(e.t for e in events if e.label == "unusual" and e.change != "end") < 4


@pytest.mark.parametrize(
    ("corners", "why"),
    [
        ([(0, 0), (4, 0), (4, -5), (8, -5), (8, 0), (20, 0)], "detour"),
        ([(0, 0), (8, 0), (0, 0)], "wrong way"),
        ([(10, 10), (10, 0), (0, 0)], "wrong way"),
        ([(0, 6), (7, 6)], "where nobody goes"),
        ([(5e6, -3e6), (5e6 + 10, -3e6)], "where nobody goes"),
    ],
)
def test_a_track_that_fits_no_route_is_unusual_for_good(corners, why):
    events, states = follow(junction().model, {0: one(corners)})
    assert story(events, 0)[-1] == ("end", "unusual")
    assert {event.detail for event in events if event.label == "unusual"} == {why}
    assert np.diff([row["unusual"] for row in states[0]]).min() >= 0
    assert all(0 < row["route_p"] <= 1 for row in states[0])


def test_a_step_past_the_end_of_the_learned_ground_is_ordinary():
    events, _ = follow(junction().model, {0: one([(16, -10.7), (16, 10.7)])})
    assert story(events, 0) == [("start", "up"), ("end", "up")]


def test_a_track_is_judged_alone_whoever_came_before_or_is_beside_it():
    track = one(WAYS["left"])
    _, alone = follow(junction().model, {0: track})
    others = {id + 1: backwards(t) for id, t in traffic(40, seed=4, fps=2.5, speed=4)[0].items()}
    _, crowded = follow(junction().model, others | {0: track + np.array([8, 0, 0])})
    for column in ("route", "route_p", "unusual"):
        assert [row[column] for row in crowded[0]] == pytest.approx([r[column] for r in alone[0]])


def test_asking_for_states_changes_no_event():
    track, engine = one(WAYS["left"]).round(6), Engine(routes=junction().model)
    events = [event for t, x, y in track for event in engine.push(Frame(t, [0], [[x, y]]))]
    assert sum(engine.state()["people"][0]["routes"].values()) == pytest.approx(1, abs=1e-3)
    events = [event for event in events + engine.close() if event.type == "route"]
    assert events == follow(junction().model, {0: track})[0]
