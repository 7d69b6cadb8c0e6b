"""Classes, scores, and pixels to metres."""

import numpy as np
import pytest

from streamact.config.feeds import FeedSettings
from streamact.core.geometry.homography import fit_homography, to_ground
from streamact.core.message import BadMessage, Message
from streamact.simulation import simulate
from streamact.tracking.ground.intake import Intake
from tests.io import filming


def taken(message, **settings):
    intake = Intake(FeedSettings(**settings))
    return intake.rows(message), intake


MIXED = Message(
    0.0,
    [1, 2, 3, 4, 5],
    np.ones((5, 2)),
    classes=["Person", "backpack", "car", 0.0, None],
    scores=np.array([0.9, 0.1, 0.9, 0.2, np.nan]),
)


def test_only_people_are_kept_by_default():
    frame, intake = taken(MIXED)
    assert (frame.ids, intake.skipped) == ([1, 4, 5], {"other_class": 2})


def test_chosen_classes_are_followed_but_are_not_people():
    frame, intake = taken(MIXED, classes=("person", "car"), min_score=0.5)
    assert (frame.ids, frame.is_person.tolist()) == ([1, 3, 5], [True, False, True])
    assert intake.skipped == {"other_class": 1, "low_score": 1}


def test_a_feed_without_people_says_once_how_to_choose_classes():
    message = Message(0.0, [1], np.zeros((1, 2)), classes=["car"])
    _, intake = taken(message)
    assert "'car'" in intake.take_notice()
    intake.rows(message)
    assert intake.take_notice() is None


@pytest.mark.parametrize("factor", [1, -1, 1e-6])
def test_points_at_or_beyond_the_horizon_are_skipped_and_counted(factor):
    homography = (factor * np.array([[1, 0, 0], [0, 1, 0], [0, 0.01, -1]])).tolist()
    pixels = np.array([[50, 200], [50, 101], [50, 100], [50, 50]], float)
    frame, intake = taken(Message(0.0, [1, 2, 3, 4], pixels), homography=homography)
    assert frame.ids == [1] and np.allclose(frame.xy, [[50, 200]])
    assert intake.skipped == {"beyond_horizon": 3}


def test_a_view_from_above_may_have_its_horizon_far_below_the_picture():
    homography = [[0.01, 0, 0], [0, 0.01, 0], [0, -1e-4, 1]]
    frame, _ = taken(Message(0.0, [1], np.array([[0.0, 1000]])), homography=homography)
    assert np.allclose(frame.xy, [[0, 10 / 0.9]])


CORNERS = np.array([[-3.0, 8], [3, 8], [4, 20], [-5, 18], [0, 12]])


def pairs(ground, order=slice(None)):
    pixels = filming.pixels(np.column_stack([ground, np.zeros(len(ground))]))[order]
    return [
        {"pixel": p, "ground": g} for p, g in zip(pixels.tolist(), ground.tolist(), strict=True)
    ]


@pytest.mark.parametrize("count", [4, 5])
def test_point_pairs_put_feet_where_they_stand(count):
    truth = np.array([[1.0, 10], [-8, 40]])
    frame, _ = taken(
        Message(0.0, [1, 2], boxes=filming.boxes(truth)), points=pairs(CORNERS[:count])
    )
    assert np.allclose(frame.xy, truth)


def filmed_walk(wobble, leap=0.0, **camera):
    """Return a walk, its feet as the camera shows them, and as they reach the engine."""
    pixels = filming.pixels(np.column_stack([CORNERS, np.zeros(5)]), **camera)
    ground = fit_homography(pixels, CORNERS)
    intake, times = Intake(FeedSettings(homography=ground.tolist())), np.arange(200) / 25
    walk = np.column_stack([1.3 * times - 5, 20 - leap * (times >= 4)])
    boxes = filming.boxes(walk, **camera)
    boxes[:, 3] += np.random.default_rng(0).normal(0, wobble, 200) * (boxes[:, 3] - boxes[:, 1])
    shown, _ = to_ground(ground, np.column_stack([boxes[:, ::2].mean(axis=1), boxes[:, 3]]))
    frames = [
        intake.rows(Message(t, [1], boxes=b[None])) for t, b in zip(times, boxes, strict=True)
    ]
    return walk, shown, np.concatenate([frame.xy for frame in frames])


def test_feet_are_steadied_only_where_their_wobble_matters():
    walk, shown, steadied = filmed_walk(0.03, tilt=3, height=1.5)
    assert np.std(steadied - walk) < np.std(shown - walk) / 2.5
    _, shown, steadied = filmed_walk(0.03, tilt=25, height=9)
    assert np.allclose(steadied, shown)
    walk, _, steadied = filmed_walk(0, leap=9, tilt=3, height=1.5)
    assert np.allclose(steadied, walk)  # an id switch is not smeared into a run


@pytest.mark.parametrize("choice", [{"classes": ("car",)}, {"min_score": 0.5}])
def test_a_choice_that_cannot_be_made_is_said(choice):
    frame, intake = taken(Message(0.0, [1], np.zeros((1, 2))), **choice)
    assert frame.ids == [1] and "the rows have no" in intake.take_notice()


def test_a_scale_an_anchor_and_a_unit_of_time():
    message = Message(1500.0, [1], boxes=np.array([[100.0, 100, 200, 300]]))
    frame, _ = taken(message, scale=0.01, anchor="centre", time_unit="ms")
    assert (frame.t, frame.xy.tolist()) == (1.5, [[1.5, 2.0]])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"homography": [[1, 2, 3], [2, 4, 6], [0, 0, 1]]}, "singular"),
        ({"homography": np.eye(3).tolist(), "scale": 1}, "keep one"),
        ({"points": pairs(np.array([[0.0, 8], [0, 9], [0, 10], [3, 9]]))}, "three on one line"),
        ({"points": pairs(CORNERS[:4], [1, 0, 2, 3])}, "swapped"),
    ],
)
def test_a_ground_that_cannot_be_right_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        FeedSettings(**settings)


def test_boxes_without_a_ground_say_how_to_get_one():
    with pytest.raises(BadMessage, match="streamact calibrate"):
        taken(Message(0.0, [1], boxes=np.ones((1, 4))))


def follow(frames, **settings):
    intake = Intake(FeedSettings(**settings))
    for t, ids, xy in frames:
        intake.rows(Message(t, ids, xy))
    return intake.take_notice()


def test_pixels_are_not_taken_for_metres():
    scene = list(simulate("lobby", seconds=40).frames())
    assert follow((f.t, f.ids, f.xy) for f in scene) is None
    assert follow((f.t, f.ids, f.xy + 5e6) for f in scene) is None  # a map projection
    with pytest.raises(BadMessage, match="look like pixels"):
        follow((f.t, f.ids, f.xy * 50) for f in scene)
    assert follow(((f.t, f.ids, f.xy * 50) for f in scene), scale=0.02) is None


@pytest.mark.parametrize(("speed", "radius"), [(8, 60), (14, 60), (38, 2000)])
def test_traffic_in_metres_is_not_refused(speed, radius):
    rng, ids = np.random.default_rng(0), np.arange(6)

    def frame(t):
        angle = (speed * t + 30 * ids) / radius
        return (
            t,
            ids,
            rng.normal(radius * np.column_stack([np.cos(angle), np.sin(angle)]) + 500, 0.5),
        )

    assert "vehicles" in follow(map(frame, np.arange(0, 120, 0.5)))
