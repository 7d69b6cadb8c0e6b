"""Tries models on tracks that they have not seen: to choose one, calibrate it and report on it."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from streamact.core.arrays import Floats, Ints
from streamact.routes.evidence import Densities, trace, trace_whole
from streamact.routes.steps import LONG_MEMORY, LOOPING, WALKED, Scale, Steps, T, cut
from streamact.routes.training.calibration import PRIOR_WEIGHTS, fit_weights
from streamact.routes.training.em import Layout
from streamact.routes.training.examples import Examples

# Shared fields name no site's tracks sooner, even from three a route: see docs/figures/routes.md.
LAYOUTS = [Layout(own=count) for count in (1, 2, 3)]
NEGLIGIBLE_LOSS = 2e-3  # not worth another field, which slows every live step
FOLDS = 5
# Past these numbers of tracks, more would only take longer.
ENOUGH_TO_CHOOSE, ENOUGH_TO_FIT_A_CHOICE, ENOUGH_TO_CALIBRATE = 1_000, 2_000, 2_000
# Held-out tracks are judged after these shares of their time, and again with a start cut off.
SHARES = np.array([0.0, 0.1, 0.25, 0.35, 0.5, 0.75, 1.0])
LATE_SHARES = np.array([0.25, 0.75, 1.0])
MOST_MISSED = 0.6
TRACK_WEIGHT = 3  # a track's prefixes are far from independent, so they count as only this many

Advance = Callable[[], None]


class HeldOut(NamedTuple):
    routes: Ints  # (tracks,)
    terms: Floats  # (tracks, SHARES then LATE_SHARES, routes, 2 * TERMS)
    anomalies: Floats  # (tracks, 3) the highest misfit, counterflow and looping

    def weights(self, prior: Floats = PRIOR_WEIGHTS) -> tuple[Floats, Floats]:
        """Return the best weights for these tracks, and each track's log loss."""
        prefixes = self.terms.shape[1]
        terms = self.terms.reshape(-1, *self.terms.shape[2:])
        routes = np.repeat(self.routes, prefixes)
        weights, losses = fit_weights(terms, routes, TRACK_WEIGHT / prefixes, prior)
        return weights, losses.reshape(-1, prefixes).mean(axis=1)

    def guesses(self, weights: Floats, route_of: Ints, share: float) -> Ints:
        of_branches = softmax(self.terms[:, SHARES.tolist().index(share)] @ weights, axis=1)
        return np.argmax(of_branches @ np.eye(route_of.max() + 1)[route_of], axis=1)


def choose_layout(examples: Examples, seed: int, advance: Advance) -> tuple[Layout, HeldOut]:
    """Return the first layout that no other clearly beats, and its results on held-out tracks.

    Fields are added for as long as the log loss falls.
    """
    rng = np.random.default_rng(seed)
    splits = list(_splits(_sample(examples, rng), ENOUGH_TO_CHOOSE, rng))
    commons = [seen.common(seed) for seen, _ in splits]
    held_out, losses, previous = {}, {}, np.inf
    for layout in LAYOUTS:
        tried = [
            evaluate(seen.densities(common, layout, seed), unseen, seed)
            for (seen, unseen), common in zip(splits, commons, strict=True)
        ]
        held_out[layout] = joined(tried)
        losses[layout] = held_out[layout].weights()[1]
        advance()
        if losses[layout].mean() > previous - NEGLIGIBLE_LOSS:
            break
        previous = losses[layout].mean()
    least = min(losses.values(), key=np.mean)
    best = next(layout for layout, loss in losses.items() if not _clearly_worse(loss - least))
    if len(examples.routes) > ENOUGH_TO_CHOOSE:
        return best, hold_out(examples, best, seed, advance)
    return best, held_out[best]


def _clearly_worse(excess: Floats) -> bool:
    """Tell whether the mean of these losses, one a track, is more than its standard error."""
    return bool(excess.mean() > max(excess.std() / len(excess) ** 0.5, NEGLIGIBLE_LOSS))


def _sample(examples: Examples, rng: np.random.Generator) -> Examples:
    """Thin out a large set of tracks, sparing some of every route however rare it is."""
    order = interleaved(examples.routes, rng)
    routes = examples.routes[order]
    rank = np.arange(len(order)) - np.searchsorted(routes, routes)
    every = -(-len(order) // ENOUGH_TO_FIT_A_CHOICE)
    return examples.take(order[(rank < FOLDS) | (rank % every == 0)])


def hold_out(examples: Examples, layout: Layout, seed: int, advance: Advance) -> HeldOut:
    tried = []
    for seen, unseen in _splits(examples, ENOUGH_TO_CALIBRATE, np.random.default_rng(seed + 1)):
        tried.append(evaluate(seen.densities(seen.common(seed), layout, seed), unseen, seed))
        advance()
    return joined(tried)


def _splits(
    examples: Examples, enough: int, rng: np.random.Generator
) -> Iterator[tuple[Examples, Examples]]:
    """Yield (seen, unseen) for one fold after another, until enough tracks have been unseen."""
    order = interleaved(examples.routes, rng)
    for fold in range(FOLDS):
        unseen = rng.permutation(order[fold::FOLDS])[:enough]
        if len(unseen):
            yield examples.take(np.setdiff1d(order, unseen)), examples.take(unseen)
        enough -= len(unseen)


def interleaved(routes: Ints, rng: np.random.Generator) -> Ints:
    """Order tracks so that every n-th of them holds its share of each route."""
    return np.lexsort((rng.random(len(routes)), routes))


def anomalies(densities: Densities, steps: Steps) -> Floats:
    """Return each track's highest misfit, counterflow and looping."""
    _, peaks = trace_whole(densities, steps)
    return np.column_stack([peaks, steps.table[steps.bounds[1:] - 1, LOOPING]])


def evaluate(densities: Densities, unseen: Examples, seed: int) -> HeldOut:
    _, tracks, _, scale = unseen.tracks
    missed = np.random.default_rng(seed).uniform(0, MOST_MISSED, len(tracks))
    rests = [rows[int(share * len(rows)) :] for rows, share in zip(tracks, missed, strict=True)]
    whole, peaks = _prefixes(densities, tracks, scale, SHARES)
    late, _ = _prefixes(densities, rests, scale, LATE_SHARES)
    return HeldOut(unseen.routes, np.concatenate([whole, late], axis=1), peaks)


def _prefixes(
    densities: Densities, tracks: list[Floats], scale: Scale, shares: Floats
) -> tuple[Floats, Floats]:
    """Return each track's terms after some shares of its rows, and its anomalies in the end."""
    table, bounds = cut(tracks, scale)
    stops = np.array([rows[np.rint((len(rows) - 1) * shares).astype(int)] for rows in tracks])
    last_steps = np.array(
        [
            first + np.searchsorted(table[first:end, T], times, "right") - 1
            for (first, end), times in zip(pairwise(bounds), stops[..., 0], strict=True)
        ]
    )
    stops[..., 0] = (stops[..., 0] - table[bounds[:-1], T, None]) * scale.speed / scale.stride
    terms, peaks = trace(densities, table, last_steps, stops)
    terms, decay = terms.swapaxes(2, 3), np.exp(-table[last_steps, WALKED] / LONG_MEMORY)
    peaks = np.column_stack([peaks[:, -1], table[last_steps[:, -1], LOOPING]])
    return np.concatenate([terms, decay[..., None, None] * terms], axis=-1), peaks


def joined(parts: list[HeldOut]) -> HeldOut:
    return HeldOut(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
