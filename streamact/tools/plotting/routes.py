"""A route model: each route's vector fields, and where it switches between them."""

from math import ceil, sqrt

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from streamact.routes.model import RouteModel
from streamact.tools.plotting.fields import FieldMap, field_map
from streamact.tools.plotting.style import INK, RULE, clipped

FIELD_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a23b91", "#56b4e9", "#5d6a79")
SWITCHING = LinearSegmentedColormap.from_list("switching", ["#ffffff", "#f0c419"])
LEAST_SHARE = 0.15  # of the steps at a place, for a field to get an arrow there
LONGEST_ARROW = 1.3  # cells; longer ones would run into each other
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def draw_routes(model: RouteModel, title: str) -> Figure:
    maps = [field_map(model, branch) for branch in range(len(model.route_of))]
    nodes, cell = np.concatenate([one.xy for one in maps]), maps[0].cell
    low, high = nodes.min(axis=0) - cell, nodes.max(axis=0) + cell
    aspect = float(np.clip((high - low)[1] / (high - low)[0], 0.3, 1.6))
    columns = min(ceil(sqrt(1.5 * len(maps) * aspect)), len(maps))
    rows = ceil(len(maps) / columns)
    width = float(np.clip(15 / columns, 2.6, 6))
    size = (columns * width + 1, rows * (width * aspect + 0.25) + 1.1)
    figure = Figure(size, layout="compressed")
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    shade = Normalize(0, max(0.1, *(np.quantile(one.switching, 0.98) for one in maps)))
    for number, (axes, one) in enumerate(zip(panels, maps, strict=False)):
        axes.add_collection(
            LineCollection(list(model.branch_paths), colors=RULE, linewidths=1, zorder=1)
        )
        squares = list(one.xy[:, None] + cell * _SQUARE)
        colours = SWITCHING(shade(one.switching))
        colours[:, 3] = np.sqrt(one.traffic)
        axes.add_collection(PolyCollection(squares, facecolors=colours, zorder=0))
        _draw_fields(axes, one, model.scale.speed)
        axes.plot(*model.branch_paths[number].T, color=INK, linewidth=1, marker="o", markevery=[0])
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set_title(_name(model, number))
        left, bottom = number % columns == 0, number + columns >= len(maps)
        axes.tick_params(left=left, labelleft=left, bottom=bottom, labelbottom=bottom)
    for axes in panels[len(maps) :]:
        axes.remove()

    fields = maps[0].share.shape[1]
    keys = [Line2D([], [], color=INK, linewidth=1, marker="o", label="typical path and its start")]
    keys.append(Line2D([], [], color=RULE, label="other routes"))
    for field in range(fields):
        label = f"field {field + 1}" if fields > 1 else "its one field, so it never switches"
        keys.append(Line2D([], [], color=_colour(field), marker=">", label=label))
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 2 * columns + 1))
    if fields > 1:
        label = "probability that a step switches field"
        scale = ScalarMappable(shade, SWITCHING)
        figure.colorbar(scale, ax=figure.axes, label=label, shrink=min(1, 2 / rows), aspect=30)
    figure.suptitle(f"{title}: the velocity fields of each route (axes in metres)\n", fontsize=11)
    return figure


def _name(model: RouteModel, branch: int) -> str:
    route = model.route_of[branch]
    siblings = np.flatnonzero(model.route_of == route).tolist()
    if len(siblings) == 1:
        return clipped(model.names[route], 36)
    return f"{clipped(model.names[route], 26)} ({siblings.index(branch) + 1} of {len(siblings)})"


def _draw_fields(axes: Axes, route: FieldMap, usual_speed: float) -> None:
    """An arrow is one cell long at the site's usual speed, and darker where more people go."""
    shown = route.share > LEAST_SHARE
    speed = np.linalg.norm(route.velocity, axis=2, keepdims=True) / usual_speed
    velocity = route.velocity / np.maximum(speed / LONGEST_ARROW, 1)
    # Where several fields are in use, their arrows stand side by side.
    lane = (shown.cumsum(axis=1) - 0.5) / np.maximum(shown.sum(axis=1, keepdims=True), 1) - 0.5
    heading = np.sign((route.velocity @ [1, 1j] * route.share).sum(axis=1))
    across = route.cell * np.column_stack([-heading.imag, heading.real])
    for field, used in enumerate(shown.T):
        if not used.any():
            continue
        colours = np.tile(to_rgba(_colour(field)), (used.sum(), 1))
        colours[:, 3] = 0.3 + 0.7 * np.sqrt(route.traffic * route.share[:, field])[used]
        axes.quiver(
            *(route.xy + 0.8 * lane[:, [field]] * across)[used].T,
            *velocity[used, field].T,
            color=colours,
            pivot="middle",
            units="xy",
            scale=usual_speed / route.cell / 0.9,
            width=0.08 * route.cell,
            headwidth=4,
            zorder=2,
        )


def _colour(field: int) -> str:
    return FIELD_COLOURS[field % len(FIELD_COLOURS)]
