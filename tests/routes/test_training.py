from collections import Counter

import numpy as np
import pytest

from streamact import train_routes
from streamact.core.errors import Refusal
from streamact.routes.steps import cut
from streamact.routes.training.calibration import PRIOR_WEIGHTS, AlertBudget, fit_alarm, fit_weights
from streamact.routes.training.validation import anomalies
from tests.routes.sites import WAYS, backwards, follow, junction, traffic, walk


def matches(labels, truth):
    """Count tracks by their true route and the one that was found."""
    return Counter((truth[id], name) for id, name in labels.items() if id in truth)


def test_the_report_counts_every_track_as_held_out():
    report = junction().report
    assert report.confusion().tolist() == (30 * np.eye(4)).tolist()
    assert 0.6 < report.accuracy(0.25) < 0.9  # a half of the tracks are a coin toss by then


def test_the_same_site_at_a_vehicles_scale_and_on_a_map_gives_the_same_model():
    tracks, labels = traffic(30)
    on_map = {id: track * (2, 25, 25) + (0, 4e5, 6e6) for id, track in tracks.items()}
    large, small = train_routes(on_map, labels).model, junction().model
    assert large.scale.stride == pytest.approx(25 * small.scale.stride)
    assert large.scale.speed == pytest.approx(12.5 * small.scale.speed)
    assert large.weights == pytest.approx(small.weights, abs=0.05)


def test_a_road_has_its_lanes_and_speeds_told_apart_and_a_wrong_way():
    lanes = {f"east{y}": [(0, 3.5 * y), (300, 3.5 * y)] for y in range(2)}
    lanes |= {"west": [(300, 14), (0, 14)]}

    def road(each, seed):
        tracks, labels = traffic(each, seed, lanes, speed=30, fps=5, spread=0.4, noise=0.2)
        slow, _ = traffic(each, seed, {"": lanes["east0"]}, speed=15, fps=5, spread=0.4, noise=0.2)
        slow = {100 + id: track for id, track in slow.items()}
        return tracks | slow, labels | dict.fromkeys(slow, "lorry")

    model = train_routes(*road(20, 0)).model
    tracks, labels = road(4, 1)
    _, states = follow(model, tracks | {99: backwards(tracks[1])})
    assert {id: states[id][len(states[id]) // 4]["route"] for id in labels} == labels
    assert [id for id, rows in states.items() if rows[-1]["unusual"] > 1] == [99]


def test_a_label_that_covers_two_ways_is_their_sum():
    tracks, labels = traffic(15)
    coarse = {id: "north" if name in ("left", "up") else name for id, name in labels.items()}
    training = train_routes(tracks, coarse)
    assert training.model.route_of.tolist() == [0, 1, 2, 2]
    assert len(training.model.paths) == 3
    assert training.report.accuracy(1.0) == 1
    _, states = follow(training.model, {id: tracks[id] for id in range(4)})
    assert [states[id][-1]["route"] for id in range(4)] == ["ahead", "north", "north", "down"]


def test_a_second_field_is_chosen_where_one_cannot_tell_routes_apart():
    """Both routes fill one corridor and head east on average, but one zigzags."""
    rng, tracks, labels = np.random.default_rng(0), {}, {}
    for id in range(80):
        x = np.arange(-4, 30, 2.0) + rng.uniform(0, 4)
        sway = rng.choice([-0.5, 0.5]) * (-1) ** np.arange(len(x))
        y = sway if id % 2 else np.cumsum(rng.normal(0, 1.0, len(x))) * np.hanning(len(x))
        tracks[id], labels[id] = walk(np.column_stack([x, y]), rng, spread=2), f"kind{id % 2}"
    report = train_routes(tracks, labels).report
    assert report.layout.own > 1
    assert report.accuracy(1.0) > 0.9
    assert junction().report.layout.own <= 2


def test_routes_are_discovered_and_named_alike_on_another_day():
    rng = np.random.default_rng(0)
    for seed, each in ((1, 15), (2, 25)):
        tracks, truth = traffic(each, seed)
        strays = {-i: walk(rng.uniform(-10, 20, (4, 2)), rng) for i in range(1, 5)}
        training = train_routes(tracks | strays)
        assert training.report.skipped == {"stray tracks, which follow no route": 4}
        assert matches(training.labels, truth) == {
            ("ahead", "west-to-east"): each,
            ("left", "west-to-north"): each,
            ("up", "southeast-to-northeast"): each,
            ("down", "northeast-to-southeast"): each,
        }


def test_discovery_numbers_lanes_from_the_left():
    lanes = {lane: [(0, -3.5 * lane), (250, -3.5 * lane)] for lane in range(1, 5)}
    tracks, truth = traffic(20, ways=lanes, speed=25, fps=5, spread=0.4, noise=0.2)
    found = matches(train_routes(tracks).labels, truth)
    assert found == {(lane, f"west-to-east-{lane}"): 20 for lane in lanes}


def test_tracks_that_were_picked_up_late_make_no_route_of_their_own():
    tracks, _ = traffic(30, ways={"left": WAYS["left"]})
    late = {id: track[60:] for id, track in tracks.items() if id % 3 == 0}
    training = train_routes(tracks | late)
    assert (len(training.model.names), len(training.labels)) == (1, 30)


def test_what_cannot_be_learned_from_is_skipped_and_counted():
    tracks, labels = traffic(4)
    good = tracks[0]
    dirty = np.vstack([good[::-1], good[:9], [[1.05, np.nan, 0], [np.inf, 0, 0]]])
    tracks |= {0: dirty, "dot": good[:1], "still": good * (1, 0, 0), "none": good[:0]}
    tracks |= {"nameless": good, "odd": backwards(good), "rare": good}
    labels |= dict.fromkeys(["dot", "still", "none", "ghost"], "up")
    training = train_routes(tracks, labels | {"odd": "Unusual", "rare": "rare"})
    assert training.report.tracks == 16
    assert training.report.skipped == {
        "labels with no track": 1,
        "tracks with no label": 1,
        "tracks labelled unusual": 1,
        "tracks too short to learn from": 3,
        "tracks that are alone with their label": 1,
    }


def test_a_route_with_two_tracks_is_learned_beside_busy_ones():
    tracks, labels = traffic(12)
    few = {id: name for id, name in labels.items() if name != "left" or id < 8}
    model = train_routes({id: tracks[id] for id in few}, few).model
    new, truth = traffic(5, seed=1)
    _, states = follow(model, new)
    assert {id: rows[-1]["route"] for id, rows in states.items()} == truth


def test_the_report_lists_the_worst_confusions():
    tracks, labels = traffic(6)
    lines = str(train_routes(tracks, labels | {0: "up"}).report).splitlines()
    assert lines[-2:] == [
        "The worst confusions of whole held-out tracks:",
        "      1 of 7 on up were named ahead",
    ]


def test_an_hourly_budget_counts_the_strays_that_discovery_set_aside():
    def hour(seed):
        rng, (tracks, _) = np.random.default_rng(seed), traffic(15, seed, fps=2.5)
        tracks |= {-i: walk(rng.uniform(-10, 20, (3, 2)), rng, fps=2.5) for i in range(1, 41)}
        return {id: rows + np.array([36 * i, 0, 0]) for i, (id, rows) in enumerate(tracks.items())}

    def alerts(**budget):
        training = train_routes(hour(0), **budget)
        assert training.report.tracks_per_hour == pytest.approx(100, rel=0.02)
        steps = cut(list(hour(1).values()), training.model.scale)
        misfit, counterflow, looping = anomalies(training.model.densities, steps).T
        per_misfit, per_loop, per_counterflow, *_ = training.model.alarm
        off_route = per_misfit * misfit + per_loop * looping
        return np.sum(np.maximum(off_route, per_counterflow * counterflow) > 1)

    assert alerts() <= 3 < alerts(alerts_per_hour=12) <= 18 < alerts(false_alarms=0.01)


def test_three_identical_noiseless_tracks_are_enough():
    track = walk(WAYS["ahead"], np.random.default_rng(0), spread=0, noise=0)
    model = train_routes(dict.fromkeys("abc", track), dict.fromkeys("abc", "only")).model
    events, _ = follow(model, {0: track, 1: backwards(track)})
    assert {e.members: e.label for e in events} == {(0,): "only", (1,): "unusual"}


@pytest.mark.parametrize(
    ("tracks", "labels", "cause"),
    [
        ({}, None, "no tracks"),
        ({1: np.zeros((9, 3))}, None, "long enough"),
        ({1: np.zeros((9, 2))}, None, "rows of t, x, y"),
        (traffic(2)[0], None, "found no route"),
        (traffic(2)[0], {"x": "a"}, "none of the 1 labels"),
        (*traffic(1), "2 usable tracks"),
    ],
)
def test_what_gives_no_model_is_refused_with_the_cause(tracks, labels, cause):
    with pytest.raises(Refusal, match=cause):
        train_routes(tracks, labels)


def test_calibration_recovers_the_weights_that_drew_the_routes():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 0.4, len(PRIOR_WEIGHTS))
    terms = rng.normal(size=(8000, 4, len(true)))
    routes = np.argmax(terms @ true + rng.gumbel(size=(8000, 4)), axis=1)
    assert fit_weights(terms, routes, 1.0, PRIOR_WEIGHTS)[0] == pytest.approx(true, abs=0.07)


@pytest.mark.parametrize(("tracks", "rate"), [(500, 0.05), (500, 0.01), (40, 0.01)])
def test_the_alarm_keeps_its_false_alarm_rate_on_new_tracks(tracks, rate):
    rng = np.random.default_rng(0)

    def drawn(count):
        return np.column_stack([rng.exponential((20, 1), (count, 2)), rng.random(count) ** 4])

    new = drawn(20_000)
    for budget in AlertBudget.of(rate, None), AlertBudget.of(None, 600 * rate):
        alarms = np.array([fit_alarm(drawn(tracks), new[:0], budget, 600) for _ in range(150)])
        scores = np.maximum(new[:, [0, 2]] @ alarms[:, :2].T, new[:, [1]] * alarms[:, 2])
        assert 0.5 * rate < np.mean(scores > 1) < 1.2 * rate
