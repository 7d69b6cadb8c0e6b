"""Turns a trained model into the prior for new tracks, so that its recordings are not needed.

Densities of place are mixed by the number of tracks behind each. The fields' earlier steps enter
EM as pseudo-observations, which is maximum a posteriori adaptation.
"""

from typing import NamedTuple

import numpy as np

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid
from streamact.routes.model import RouteModel
from streamact.routes.training.em import FieldPrior

FORGOTTEN = 0.5  # tracks; a branch that has faded to fewer and has no new ones is dropped


class Earlier(NamedTuple):
    """Arrays have an entry for every branch of the new model. A new one counts no tracks."""

    counts: Floats
    usual_fit: Floats
    paths: Floats
    place_grid: Grid
    log_density: AnyArray
    offsets: AnyArray
    motions: FieldPrior
    courses: FieldPrior

    def on(self, place_grid: Grid, field_grid: Grid) -> Earlier:
        """Return the same knowledge on other grids."""
        old = self.motions.fields.grid

        def moved(prior: FieldPrior) -> FieldPrior:
            motion, switching = (
                old.resampled(values, field_grid)
                for values in (prior.fields.motion, prior.fields.switching)
            )
            fields = prior.fields._replace(grid=field_grid, motion=motion, switching=switching)
            usage = old.resampled(prior.usage, field_grid) * old.holds(field_grid)[:, None, None]
            return FieldPrior(fields, usage * (field_grid.cell / old.cell) ** 2)

        layers = [self.place_grid.resampled(layer, place_grid) for layer in self.log_density]
        return self._replace(
            place_grid=place_grid,
            log_density=np.array(layers),
            offsets=old.resampled(self.offsets, field_grid),
            motions=moved(self.motions),
            courses=moved(self.courses),
        )


def remembered(model: RouteModel, kept: float) -> Ints:
    """Return the branches that still count once the model's tracks have faded to this share."""
    return np.flatnonzero(kept * model.tracks * np.exp(model.densities.log_shares) >= FORGOTTEN)


def earlier_of(model: RouteModel, sources: Ints, kept: float) -> Earlier:
    """`sources` gives each branch of the new model its branch in the old one, or -1."""
    log_shares, usual_fit, (grid, log_density), offsets, motions, courses = model.densities
    weights = kept * (sources >= 0)
    usage = model.usage[:, sources] * weights[:, None]
    # The courses' one field is what a step that had no history would expect.
    first = courses.switching[:, sources, -1]
    motion = np.einsum(
        "nrk,nrkc->nrc", first, courses.motion[:, courses.used[sources]], dtype=float
    )
    spread = courses.spread[courses.used[sources]].mean(axis=1)
    alone = np.arange(len(sources))[:, None]
    course = Fields(courses.grid, alone, motion, spread, np.ones((*motion.shape[:2], 2, 1)))
    return Earlier(
        counts=weights * model.tracks * np.exp(log_shares[sources]),
        usual_fit=usual_fit[sources],
        paths=model.branch_paths[sources],
        place_grid=grid,
        log_density=log_density[..., sources],
        offsets=offsets[:, sources],
        motions=FieldPrior(_unshared(motions, sources), usage),
        courses=FieldPrior(course, usage.sum(axis=2, keepdims=True)),
    )


def _unshared(fields: Fields, sources: Ints) -> Fields:
    used = fields.used[sources]
    own, bank = np.arange(used.size).reshape(used.shape), used.ravel()
    parts = fields.motion[:, bank], fields.spread[bank], fields.switching[:, sources]
    return Fields(fields.grid, own, *parts).stored_as(np.float64)
