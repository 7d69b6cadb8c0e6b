"""A weighted least-squares line through positions over time, kept as running sums."""

from streamact.core.arrays import Floats
from streamact.core.compiled.jit import inlined, step
from streamact.core.compiled.records import Record, record

AXES = 4
STEADY_RIDGE = 0.01  # s³; the `tt` of half a second of points
# `t` and `at` are means, and `tt` and `t_at` are sums of products about them. Weights are seconds.
LINE_FIT = record(("f8", "weight", "t", "tt"), (("f8", AXES), "at", "t_at"))


@inlined
def add_point(fit: Record, axes: int, fade: float, weight: float, t: float, at: Floats) -> None:
    """Multiply the old weights by `fade`, and add one point."""
    before = fit.weight * fade
    share = weight / (before + weight)
    dt = t - fit.t
    fit.weight, fit.t = before + weight, fit.t + share * dt
    fit.tt = fit.tt * fade + before * share * dt * dt
    for axis in range(axes):
        offset = at[axis] - fit.at[axis]
        fit.at[axis] += share * offset
        fit.t_at[axis] = fit.t_at[axis] * fade + before * share * dt * offset


@step
def add_fit(fit: Record, axes: int, other: Record, fade: float) -> None:
    """Add the points of another fit, with their weights multiplied by `fade`."""
    add_point(fit, axes, 1.0, other.weight * fade, other.t, other.at)
    fit.tt += other.tt * fade
    for axis in range(axes):
        fit.t_at[axis] += other.t_at[axis] * fade


@step
def slope(fit: Record, axis: int, ridge: float) -> float:
    """Return a rate of change. `ridge`, in s³, draws it towards 0 while there are few points."""
    return fit.t_at[axis] / (fit.tt + ridge)


@step
def velocity(fit: Record, axis: int) -> float:
    """Return a slope that is safe to extrapolate."""
    return slope(fit, axis, STEADY_RIDGE)
