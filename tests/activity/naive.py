"""The posterior, written tick by tick straight from docs/models.md."""

from itertools import combinations, product
from math import dist, exp, lgamma, log

import numpy as np
from scipy import stats

from streamact.activity.grammar import STAND, TICK_SECONDS


def partitions(items):
    if not items:
        yield []
        return
    first, *rest = items
    for blocks in partitions(rest):
        yield [frozenset([first]), *blocks]
        for k, block in enumerate(blocks):
            yield [*blocks[:k], block | {first}, *blocks[k + 1 :]]


def all_ticks(rows, states):
    return [
        frozenset(zip(blocks, labels, strict=True))
        for blocks in partitions(rows)
        for labels in product(range(states), repeat=len(blocks))
    ]


def log_tick(run, age, leaves):
    """All that depends on one tick alone."""
    model, people, score = run.window.model, run.observed[-1 - age], 0.0
    for rows, state in leaves:
        gait = model["gait"][state]
        for row in rows:
            score += speed_evidence(model, people[row])[gait]
            if row not in run.present(age + 1):
                score += model["log_start"][state]
        for pair in combinations(rows, 2):
            score += _odds(run, age, pair)
            if run.links()[frozenset(pair)]["span"] >> (age + 1) & 1:
                score -= _carried(model, _odds(run, age + 1, pair))
        score += model["motion_power"] * _log_motion(run, age, rows, gait)
        staying = len(rows & set(run.present(age - 1))) if age else 0
        seatings = len(rows) - max(staying, 1)
        score += model["seating_power"] * (lgamma(len(rows)) - lgamma(max(staying, 1)))
        score -= seatings * model["log_concentration"][state]
    return score


def log_step(run, age, earlier, later):
    """The step from the tick of `age + 1` to that of `age`."""
    model = run.window.model
    before = {row: leaf for leaf in earlier for row in leaf[0]}
    after = {row: leaf for leaf in later for row in leaf[0]}
    both = before.keys() & after.keys()
    score = sum(model["log_next"][before[row][1], after[row][1]] for row in both)
    regrouped = sum(before[row][0] & both != after[row][0] & both for row in both)
    return score - regrouped * model["regroup_cost"] / 2


def log_shape(run, age, leaf, row):
    """One person's share of a leaf's ring or rank, for each tick, as the leaf stood at `age`."""
    model, (rows, state) = run.window.model, leaf
    if (size := len(rows)) == 1:
        return 0.0
    centre, (own,) = _positions(run, age, list(rows)).mean(axis=0), _positions(run, age, [row])

    def student(deviations):
        return stats.t.logpdf(deviations, 3) - stats.t.logpdf(0, 3)

    if model["gait"][state] != STAND:
        if row not in run.present(age + 1):
            return 0.0
        step = own - _positions(run, age + 1, [row])[0]
        behind = (centre - own) @ step / (np.hypot(*step) + 0.05)
        fit = student(behind / (model["rank_scale"] @ (1, size)))
        return model["rank_power"] * (fit + model["rank_gain"] * (size - 1) / size)

    wider = run.people[-1]["ring_size"][row]
    radius = wider * (model["ring_margin"] + model["ring_radius"] @ (1, size))
    scale = wider * (model["ring_scale"] @ (1, size))
    outsiders = [
        other
        for other in set(run.present(age)) - rows
        if run.are_linked(row, other, age)
        and dist(_positions(run, age, [other])[0], centre) < radius
        and speed_evidence(model, run.observed[-1 - age][other])[STAND] > -1
    ]
    gain = model["ring_gain"] @ (size - 1, size > 2)
    whole = gain - model["outsider_cost"] * len(outsiders)
    return model["ring_power"] * (student((dist(own, centre) - radius) / scale) + whole / size)


def log_formations(run, tree):
    score, latest = 0.0, {}
    for age, leaves in enumerate(tree[::-1]):
        for leaf in leaves:
            for row in leaf[0]:
                if row not in latest or latest[row][0] != leaf:
                    latest[row] = leaf, log_shape(run, age, leaf, row)
                score += latest[row][1]
    return score


def log_forecast(run, leaves, approaching):
    model, people, score = run.window.model, run.people[-1], 0.0
    for rows, state in leaves:
        able = [row for row in rows if people["target"][row] >= 0 and model["travels"][state]]
        if rows & approaching and not (rows <= approaching and len(able) == len(rows)):
            return -np.inf
        column = "log_approach" if rows & approaching else "log_pass"
        score += sum(people[column][able]) / len(rows)
    return score


def log_posterior(run, tree, approaching=frozenset()):
    newest_first = tree[::-1]
    score = sum(log_tick(run, age, leaves) for age, leaves in enumerate(newest_first))
    for age in range(len(tree) - 1):
        score += log_step(run, age, newest_first[age + 1], newest_first[age])
    return score + log_formations(run, tree) + log_forecast(run, tree[-1], approaching)


def speed_evidence(model, person):
    if not (person["seen"] & 1 and person["has_velocity"]):
        return np.zeros(3)
    return speed_densities(model, person["speed"])


def speed_densities(model, speed):
    shape, mean = model["speed_shape"], model["speed_mean"]
    density = stats.gamma.logpdf(np.clip(speed, 0.01, 8), shape, scale=mean / shape)
    return np.maximum(model["speed_power"] * (density - density.max()), model["speed_floor"])


def _odds(run, age, rows):
    pairs = run.pairs[-1 - age]
    return pairs["odds"][np.isin(pairs["a"], rows) & np.isin(pairs["b"], rows)].item()


def _carried(model, odds):
    p, switch = 1 / (1 + exp(-odds)), 1 / (1 + exp(model["regroup_cost"]))
    p = p * (1 - switch) + (1 - p) * switch
    return log(p / (1 - p))


def _positions(run, age, rows):
    people = run.observed[-1 - age]
    return np.column_stack([people["x"][rows], people["y"][rows]])


def _dynamics(model, n, gait):
    """A leaf's next velocities are `A @ velocities + B @ positions`, plus noise."""
    mean = np.full((n, n), 1 / n)
    contrast = np.eye(n) - mean
    noise = model["group_noise"][gait] ** 2 + model["own_noise"][gait] ** 2 * np.eye(n)
    return model["inertia"] * mean + model["damping"] * contrast, -model["spring"] * contrast, noise


def _measured(run, age, rows):
    return [row for row in rows if run.people[-1 - age]["measured"][row] & 1]


def _log_motion(run, age, rows, gait):
    if not (rows := _measured(run, age, rows)):
        return 0.0
    now, last, before = (_positions(run, age + k, rows) for k in range(3))
    a, b, noise = _dynamics(run.window.model, len(rows), gait)
    residual = (now - last - a @ (last - before)) / TICK_SECONDS - b @ last
    return stats.multivariate_normal(cov=noise).logpdf(residual.T).sum()


def dense_log_likelihood(run, tree):
    """One Gaussian over every measured position, with its full covariance matrix.

    Each position is written as its mean plus a linear map of all the innovations before it.
    """
    model, ages = run.window.model, list(reversed(range(len(tree))))
    cells = [(age, row) for age in ages for row in _measured(run, age, run.present(age))]
    mean, innovations = {}, {}

    def known(age, rows):
        given = _positions(run, age, rows)
        means = [mean.get((age, row), given[k]) for k, row in enumerate(rows)]
        return np.hstack(
            [means, [innovations.get((age, row), np.zeros(len(cells))) for row in rows]]
        )

    for age, leaves in zip(ages, tree, strict=True):
        for members, state in leaves:
            if rows := _measured(run, age, members):
                a, b, noise = _dynamics(model, len(rows), model["gait"][state])
                last, before = known(age + 1, rows), known(age + 2, rows)
                now = last + a @ (last - before) + TICK_SECONDS * b @ last
                fresh = [2 + cells.index((age, row)) for row in rows]
                now[:, fresh] = TICK_SECONDS * np.linalg.cholesky(noise)
                for row, value in zip(rows, now, strict=True):
                    mean[age, row], innovations[age, row] = value[:2], value[2:]

    root = np.array([innovations[cell] for cell in cells])
    offsets = np.array([_positions(run, age, [row])[0] - mean[age, row] for age, row in cells])
    density = stats.multivariate_normal(cov=root @ root.T).logpdf(offsets.T).sum()
    return density + 2 * len(cells) * log(TICK_SECONDS)  # as a density of velocities
