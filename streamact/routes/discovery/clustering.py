"""Finds a site's routes, and their number, in tracks that have no labels.

Tracks that stay near each other form a bundle. A bundle is then divided where it forks, or where
it runs in lanes with few tracks between them. Paths are (tracks, POINTS, 2), in strides.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from streamact.core.arrays import Floats, Ints
from streamact.routes.discovery.mixture import Mixture, fit_mixture
from streamact.routes.model import MAX_ROUTES

POINTS = 16
STRAY = -1
NEAR = 0.25  # the mean distance between the paths of one bundle, as a share of their length
ROUNDABOUT = 1.4  # a track this many times as long as its route only happens to be near it
MAX_COMPARED = 3_000  # tracks; the rest join the route that is nearest
FEWEST, RAREST = 5, 0.01  # a route has this many tracks, and this share of those compared
# A division must gain this much log likelihood. With enough tracks any lumpy bundle would, so the
# gain is counted for at most DECISIVE of them.
FORK_GAIN, LANE_GAIN, GAIN_PER_LANE, DECISIVE = 15.0, 5.0, 4.0, 200
LANE_SEPARATION, FORK_SEPARATION, PLAIN_SEPARATION = 2.0, 3.6, 4.5  # standard deviations
MAX_FAINT_LANES, MAX_LANES = 3, 6  # of one bundle; more faint ones would fit any even spread


def discover(paths: Floats, seed: int) -> Ints:
    """Return each track's route, counting from 0, or STRAY."""
    compared = np.sort(np.random.default_rng(seed).permutation(len(paths))[:MAX_COMPARED])
    fewest = max(FEWEST, min(round(RAREST * len(compared)), 10))
    groups = [
        group
        for bundle in _bundles(paths, compared)
        if len(bundle) >= fewest
        for group in _divided(paths, bundle, fewest)
    ]
    groups = _rejoined(paths, sorted(groups, key=len, reverse=True)[:MAX_ROUTES])
    if not groups:
        return np.full(len(paths), STRAY)
    distances = path_distances(paths, np.array([paths[group].mean(axis=0) for group in groups]))
    routes = distances.argmin(axis=1)
    routes[distances.min(axis=1) > NEAR] = STRAY
    for route, group in enumerate(groups):
        routes[group] = route
    lengths = _length(paths)
    usual = np.array([np.median(lengths[group]) for group in groups])
    routes[lengths > ROUNDABOUT * usual[routes]] = STRAY
    return routes


def _length(paths: Floats) -> Floats:
    return np.linalg.norm(np.diff(paths, axis=-2), axis=-1).sum(axis=-1)


def path_distances(paths: Floats, others: Floats) -> Floats:
    """Return the root mean square distance of every pair, over the pair's mean length."""
    distances = cdist(paths.reshape(len(paths), -1), others.reshape(len(others), -1))
    return distances / (np.add.outer(_length(paths), _length(others)) * (POINTS**0.5 / 2) + 1e-9)


def _bundles(paths: Floats, tracks: Ints) -> list[Ints]:
    if len(tracks) < 2:
        return [tracks]
    distances = squareform(path_distances(paths[tracks], paths[tracks]), checks=False)
    bundle = fcluster(linkage(distances, "average"), NEAR, "distance")
    return [tracks[bundle == each] for each in np.unique(bundle)]


def _divided(paths: Floats, tracks: Ints, fewest: int, is_lane: bool = False) -> list[Ints]:
    if len(tracks) < 2 * fewest:
        return [tracks]
    parts = _fork(paths[tracks], fewest)
    if parts is None or parts.separation < PLAIN_SEPARATION:
        # Three lanes also look like a faint fork, and so do the two cut edges of one lane.
        if is_lane:
            return [tracks]
        if lanes := _lanes(paths[tracks], fewest):
            parts, is_lane = lanes, True
    if parts is None:
        return [tracks]
    groups = (tracks[parts.members == part] for part in np.unique(parts.members))
    return [each for group in groups for each in _divided(paths, group, fewest, is_lane)]


def _fork(paths: Floats, fewest: int) -> Mixture | None:
    shapes = _principal_components(paths.reshape(len(paths), -1), 2)
    fork = fit_mixture(shapes, 2)
    clear = _gain(fork, fit_mixture(shapes, 1)) > FORK_GAIN and fork.separation > FORK_SEPARATION
    return fork if clear and fork.smallest >= fewest else None


def _lanes(paths: Floats, fewest: int) -> Mixture | None:
    line = np.median(paths, axis=0)
    heading = np.gradient(line, axis=0)
    left = heading[:, ::-1] * (-1, 1) / (np.linalg.norm(heading, axis=1, keepdims=True) + 1e-12)
    sideways = _principal_components(np.sum(_offsets(paths, line) * left, axis=2), 1)
    best, highest, one = None, LANE_GAIN, fit_mixture(sideways, 1)
    for count in range(2, min(MAX_LANES, len(paths) // fewest) + 1):
        lanes = fit_mixture(sideways, count)
        gain = _gain(lanes, one) - GAIN_PER_LANE * (count - 1)
        needed = LANE_SEPARATION if count <= MAX_FAINT_LANES else PLAIN_SEPARATION
        if gain > highest and lanes.separation > needed and lanes.smallest >= fewest:
            best, highest = lanes, gain
    return best


def _gain(divided: Mixture, whole: Mixture) -> float:
    return (divided.log_likelihood - whole.log_likelihood) * min(1, DECISIVE / len(whole.members))


def _rejoined(paths: Floats, groups: list[Ints]) -> list[Ints]:
    """Join to a route the groups that are only its later part: tracks that were picked up late."""
    kept: list[Ints] = []
    for group in sorted(groups, key=lambda group: -_length(paths[group].mean(axis=0))):
        part = paths[group].mean(axis=0)
        for index, other in enumerate(kept):
            whole = paths[other]
            joins_at = np.argmin(np.linalg.norm(whole.mean(axis=0) - part[0], axis=1))
            late = joins_at >= POINTS // 8
            if late and _within(whole[:, -1] - part[-1]) and _within(_offsets(whole, part)):
                kept[index] = np.concatenate([other, group])
                break
        else:
            kept.append(group)
    return kept


def _within(offsets: Floats) -> bool:
    """Tell whether something lies among the tracks that are these offsets away from it."""
    return bool(np.linalg.norm(offsets.mean(axis=0)) < 1.5 * np.linalg.norm(offsets.std(axis=0)))


def _principal_components(rows: Floats, count: int) -> Floats:
    """Return the rows' first principal components, scaled to a distance at each point."""
    left, sizes, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return left[:, :count] * sizes[:count] / POINTS**0.5


def _offsets(paths: Floats, line: Floats) -> Floats:
    """Return the way from each point of a line to where each path passes it, shaped like paths.

    A path that stops short is carried straight on, so where it was picked up does not matter.
    """
    segments = np.diff(paths, axis=1)[:, :, None]
    to_point = line - paths[:, :-1, None]
    along = np.sum(to_point * segments, axis=3) / (np.sum(segments**2, axis=3) + 1e-12)
    lowest, highest = np.zeros((POINTS - 1, 1)), np.ones((POINTS - 1, 1))
    lowest[0], highest[-1] = -POINTS / 4, 1 + POINTS / 4
    offsets = np.clip(along, lowest, highest)[..., None] * segments - to_point
    # Where a path passes a point twice, take the pass at the same stage of the way.
    stage = 0.05 * (np.arange(POINTS - 1)[:, None] - np.arange(POINTS)) ** 2
    nearest = np.argmin(np.sum(offsets**2, axis=3) + stage, axis=1)
    return np.take_along_axis(offsets, nearest[:, None, :, None], axis=1)[:, 0]
