"""A route's fields and where it switches between them, in a form that is ready to draw."""

from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats
from streamact.routes.model import RouteModel

MIN_TRAFFIC = 0.05  # of the traffic at a route's busiest node


class FieldMap(NamedTuple):
    """One row for each node of the grid that the route's tracks pass."""

    cell: float  # metres between nodes
    xy: Floats  # (n, 2)
    traffic: Floats  # (n,) 1 at the busiest node
    velocity: Floats  # (n, K, 2) of each field, in metres a second
    share: Floats  # (n, K) of the steps there that follow each field
    switching: Floats  # (n,) the probability that a step there changes field


def field_map(model: RouteModel, branch: int) -> FieldMap:
    fields, usage = model.densities.motions, model.usage[:, branch]
    traffic = usage.sum(axis=1)
    nodes = np.flatnonzero(traffic >= MIN_TRAFFIC * traffic.max())
    share = usage[nodes] / traffic[nodes, None]
    motion = fields.motion[nodes][:, fields.used[branch]]
    staying = np.diagonal(fields.switching[nodes, branch], axis1=1, axis2=2)
    return FieldMap(
        cell=fields.grid.cell,
        xy=fields.grid.nodes()[nodes],
        traffic=traffic[nodes] / traffic.max(),
        velocity=motion[..., :2] * model.scale.speed * np.exp(motion[..., 2:]),
        share=share,
        switching=np.sum(share * (1 - staying), axis=1),
    )
