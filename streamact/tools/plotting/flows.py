"""A site's zones, with an arrow for each of the largest flows between them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Polygon

from streamact.config.rules import Zone
from streamact.tools.plotting.style import FAINT, RULE, clipped

MOST_ARROWS = 24  # more would hide each other
WIDEST = 9.0  # points
BEND = 0.15  # so that the two ways between a pair of zones lie apart
COLOUR = "#0072b2"


def draw_flows(flows: Counter[tuple[str, str]], zones: Sequence[Zone]) -> Figure:
    figure = Figure((9, 7), layout="compressed")
    axes = figure.subplots()
    centres = {zone.name: np.mean(zone.polygon, axis=0) for zone in zones}
    plate = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    for zone in zones:
        axes.add_patch(Polygon(zone.polygon, facecolor=RULE, edgecolor=FAINT, alpha=0.6))
        x, y = centres[zone.name]
        axes.text(x, y, clipped(zone.name, 24), ha="center", va="center", weight="bold", bbox=plate)
    between = [(ends, n) for ends, n in flows.most_common() if len({*ends} & centres.keys()) == 2]
    for (start, end), number in (drawn := between[:MOST_ARROWS]):
        first, last, width = centres[start], centres[end], 0.6 + WIDEST * number / drawn[0][1]
        shape = f"simple,tail_width={width},head_width={2 * width + 4},head_length={width + 7}"
        arrow = FancyArrowPatch(
            tuple(first),
            tuple(last),
            arrowstyle=shape,
            connectionstyle=f"arc3,rad={BEND}",
            shrinkA=14,
            shrinkB=14,
            color=COLOUR,
            alpha=0.55,
            linewidth=0,
        )
        axes.add_patch(arrow)
        # A third of the way along the arc, since arrows tend to cross in their middles.
        x, y = first + (last - first) / 3 + 4 / 9 * BEND * (last - first)[::-1] * (1, -1)
        axes.text(x, y, f"{number:,}", ha="center", va="center", bbox=plate)
    shown = sum(number for _, number in drawn)
    axes.set_title(f"Flows between zones: {shown:,} of {flows.total():,} journeys (axes in metres)")
    axes.set_aspect("equal")
    axes.margins(0.08)
    axes.autoscale_view()
    return figure
