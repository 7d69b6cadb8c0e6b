from itertools import combinations, count

from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.activity.tree import Activity
from streamact.tools.plotting.layout import Window, flatten, lay_out
from streamact.tools.plotting.recording import choose_window

ids = map(str, count())
spans = st.tuples(st.integers(0, 90), st.integers(1, 40))


def leaf(since, seconds, label="WALK", members=(1,)):
    return Activity(next(ids), label, None, members, since, since + seconds)


def above(children, label="MEET"):
    since, until = min(c.since for c in children), max(c.until for c in children)
    return Activity(next(ids), label, None, (1, 2), since, until, tuple(children))


activities = st.recursive(
    spans.map(lambda span: leaf(*span)),
    lambda below: st.builds(
        above, st.lists(below, min_size=1, max_size=4), st.sampled_from(["MEET", "MOVE_TO"])
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(activities, min_size=1, max_size=5))
def test_a_box_holds_those_below_it_in_the_tree_and_touches_no_other(children):
    root = above(children, "FFA")
    boxes = list(flatten(lay_out(root, Window(20, 80), 1000)))
    due = [one.id for depth, one in root.walk() if depth and one.since < 80 and one.until > 20]
    assert set(due) == {box.activity.id for box in boxes}
    for a, b in combinations(boxes, 2):
        if any(one is b.activity for _, one in a.activity.walk()):
            assert a.left <= b.left < b.right <= a.right
            assert a.top < b.top < b.top + b.height < a.top + a.height
        else:
            apart = a.right <= b.left or b.right <= a.left
            assert apart or a.top + a.height < b.top or b.top + b.height < a.top


def test_a_full_picture_keeps_meetings_and_runners_and_leaves_out_lone_walkers():
    kept = [above([leaf(0, 9, "STAND")]), leaf(0, 9, "RUN")]
    root = above([*(leaf(0, 9) for _ in range(20)), *kept], "FFA")
    assert [box.activity for box in lay_out(root, Window(0, 9), 10)] == kept


def test_a_long_recording_shows_its_liveliest_minute_unless_told_otherwise():
    standing, meeting = above([leaf(100, 300, "STAND")]), above([leaf(500, 10), leaf(510, 20)])
    root = above([leaf(0, 900), leaf(50, 20, members=(2, 3)), standing, meeting], "FFA")
    whole = Window(0, 900)
    assert choose_window(root, whole, None, None) == (498, 558)
    assert choose_window(root, whole, 10, None) == (10, 70)
    assert choose_window(root, whole, None, 400) == (340, 400)
    assert choose_window(root, whole, 10, 2000) == (10, 900)
    assert choose_window(root, Window(0, 100), None, None) == (0, 100)
