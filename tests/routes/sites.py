"""A small junction with known routes, and ways to disturb a track. Tracks are rows of t, x, y."""

from functools import cache

import numpy as np

from streamact import Engine, Frame, train_routes

# The first two share their first half, and only the last two are each other's reverse.
WAYS = {
    "ahead": [(0, 0), (20, 0)],
    "left": [(0, 0), (10, 0), (10, 10)],
    "up": [(16, -10), (16, 10)],
    "down": [(16, 10), (16, -10)],
}


def walk(corners, rng, speed=1.3, fps=10, spread=0.3, noise=0.03):
    corners = np.array(corners) + rng.normal(0, spread, 2)
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
    pace = speed * rng.uniform(0.85, 1.15)
    t = np.arange(0, along[-1] / pace, 1 / fps)
    xy = np.column_stack([np.interp(t * pace, along, side) for side in corners.T])
    return np.column_stack([t, xy + rng.normal(0, noise, xy.shape)])


def traffic(each, seed=0, ways=WAYS, **options):
    """Return tracks and their labels."""
    rng = np.random.default_rng(seed)
    labels = dict(enumerate(list(ways) * each))
    return {id: walk(ways[name], rng, **options) for id, name in labels.items()}, labels


@cache
def junction():
    return train_routes(*traffic(30))


def backwards(track):
    return np.column_stack([track[:, 0], track[::-1, 1:]])


def paused(track, seconds=60, noise=0.03):
    """Stand still for a while, a third of the way along."""
    at, period = len(track) // 3, track[1, 0] - track[0, 0]
    waits = np.arange(1, seconds / period) * period
    jitter = np.random.default_rng(0).normal(0, noise, (len(waits), 2))
    standing = track[at] + np.column_stack([waits, jitter])
    return np.vstack([track[: at + 1], standing, track[at + 1 :] + np.array([waits[-1], 0, 0])])


def follow(model, tracks):
    """Play tracks side by side. Returns the route events, and each track's rows of states."""
    rows = np.vstack([np.insert(track, 1, id, axis=1) for id, track in tracks.items()])
    rows[:, 0] = rows[:, 0].round(6)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    engine, events, states = Engine(routes=model), [], {id: [] for id in tracks}
    for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        ids = part[:, 1].astype(int).tolist()
        events += engine.push(Frame(part[0, 0], ids, part[:, 2:]))
        columns = engine.states()
        for row, id in enumerate(ids):
            states[id].append({name: cells[row] for name, cells in columns.items()})
    return [event for event in events + engine.close() if event.type == "route"], states
