import numpy as np
import pytest

from streamact import train_routes
from tests.routes.sites import WAYS, follow, junction, traffic

ANNEX = {"annex": [(0, 0), (5, 0), (5, -25)]}  # it leaves the ground that the model knows


def named(model, ways):
    tracks, labels = traffic(2, seed=9, ways=ways, spread=0.2, fps=5)
    _, states = follow(model, tracks)
    last = {id: rows[-1] for id, rows in states.items()}
    return {
        (labels[id], "unusual" if row["unusual"] > 1 else row["route"]) for id, row in last.items()
    }


def test_an_update_learns_a_new_route_and_keeps_those_that_it_did_not_see():
    tracks, labels = traffic(8, seed=1, ways=ANNEX | {"up": WAYS["up"]})
    training = train_routes(tracks, labels, update=junction().model)
    assert named(training.model, WAYS | ANNEX) == {(name, name) for name in WAYS | ANNEX}
    shares = np.exp(training.model.densities.log_shares)[np.argsort(training.model.route_of)]
    assert training.model.tracks * shares == pytest.approx([30, 8, 30, 30, 38], rel=1e-3)
    assert "New:      annex" in str(training.report)


def test_without_labels_known_routes_keep_their_names():
    tracks, labels = traffic(6, seed=1, ways=WAYS | ANNEX)
    found = train_routes(tracks, update=junction().model).labels
    pairs = {(labels[id], name) for id, name in found.items()}
    assert pairs == {(name, name) for name in WAYS} | {("annex", "northwest-to-southwest")}


def test_old_traffic_fades_until_its_routes_are_gone():
    moved = {"ahead": [(0, 3), (20, 3)]}
    tracks, labels = traffic(10, seed=1, ways=moved)
    hours = max(rows[-1, 0] for rows in tracks.values()) / 3600
    halved = train_routes(tracks, labels, update=junction().model, half_life=hours).model
    assert halved.tracks == pytest.approx(120 / 2 + 10)
    assert named(halved, {"old": WAYS["ahead"]} | moved) == {("old", "ahead"), ("ahead", "ahead")}
    faded = train_routes(tracks, labels, update=halved, half_life=hours / 20).model
    assert faded.names == ("ahead",)
    assert named(faded, {"old": WAYS["ahead"]} | moved) == {("old", "unusual"), ("ahead", "ahead")}
