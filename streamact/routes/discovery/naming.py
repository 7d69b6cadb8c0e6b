"""Names discovered routes by where they begin and end, so that retraining keeps the names."""

from collections import defaultdict

import numpy as np

from streamact.core.arrays import Floats

# With x to the east and y to the north.
COMPASS = ("east", "northeast", "north", "northwest", "west", "southwest", "south", "southeast")
CENTRE = 0.4  # of the way from the site's middle to its edge


def name_routes(paths: Floats) -> list[str]:
    """Name paths, given as (routes, points, 2). Namesakes are numbered from left to right."""
    low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
    # A long hall has corners, but a corridor's width is no direction.
    half = np.maximum(high - low, np.max(high - low) / 2) / 2
    namesakes = defaultdict(list)
    for route, (start, end) in enumerate((paths[:, [0, -1]] - (low + high) / 2) / half):
        namesakes[f"{_quarter(start)}-to-{_quarter(end)}"].append(route)
    names = [""] * len(paths)
    for name, routes in namesakes.items():
        dx, dy = np.mean(paths[routes, -1] - paths[routes, 0], axis=0)
        for number, rank in enumerate(np.argsort(paths[routes].mean(axis=1) @ (dy, -dx)), 1):
            names[routes[rank]] = f"{name}-{number}" if len(routes) > 1 else name
    return names


def _quarter(point: Floats) -> str:
    if np.hypot(*point) < CENTRE:
        return "centre"
    return COMPASS[round(float(np.arctan2(point[1], point[0])) / (np.pi / 4)) % len(COMPASS)]
