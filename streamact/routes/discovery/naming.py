"""Names discovered routes by where they begin and end, so that retraining keeps the names."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from streamact.config.rules import Zone
from streamact.core.arrays import Floats
from streamact.core.geometry.shapes import index_shapes, locate

# With x to the east and y to the north.
COMPASS = ("east", "northeast", "north", "northwest", "west", "southwest", "south", "southeast")
CENTRE = 0.4  # of the way from the site's middle to its edge
END_SHARE = 0.2  # of a path: a tracker picks people up a little before or after a zone
LONGEST_ZONE_NAME = 56  # so that two of them and a number make a route's name
ELSEWHERE = "elsewhere"


def name_routes(paths: Floats, count: int, zones: Sequence[Zone]) -> list[str]:
    """Name the first `count` of a site's paths. Namesakes are numbered from left to right."""
    low, high = paths.min(axis=(0, 1)), paths.max(axis=(0, 1))
    # A long hall has corners, but a corridor's width is no direction.
    half = np.maximum(high - low, np.max(high - low) / 2) / 2
    ends = (paths[:count, [0, -1]] - (low + high) / 2) / half
    namesakes = defaultdict(list)
    for route, (first, last) in enumerate(end_zones(paths[:count], zones)):
        start, end = first or _compass(ends[route, 0]), last or _compass(ends[route, 1])
        namesakes[f"{start[:LONGEST_ZONE_NAME]}-to-{end[:LONGEST_ZONE_NAME]}"].append(route)
    names = [""] * count
    for name, routes in namesakes.items():
        dx, dy = np.mean(paths[routes, -1] - paths[routes, 0], axis=0)
        for number, rank in enumerate(np.argsort(paths[routes].mean(axis=1) @ (dy, -dx)), 1):
            names[routes[rank]] = f"{name}-{number}" if len(routes) > 1 else name
    return names


def count_flows(paths: Floats, zones: Sequence[Zone]) -> Counter[tuple[str, str]]:
    """Count tracks by the zone where they begin and the zone where they end."""
    ends = end_zones(paths, zones) if zones else []
    return Counter((first or ELSEWHERE, last or ELSEWHERE) for first, last in ends)


def end_zones(paths: Floats, zones: Sequence[Zone]) -> list[tuple[str, str]]:
    """Return the smallest zone near the start of each path and near its end, or "" for none."""
    points = round(END_SHARE * paths.shape[1]) + 1
    inwards = np.stack([paths[:, :points], paths[:, ::-1][:, :points]], axis=1)
    names = np.full(2 * len(paths), "", object)
    if zones:
        rows, found, _ = locate(index_shapes([z.polygon for z in zones]), inwards.reshape(-1, 2))
        areas = np.array([_area(np.array(zone.polygon)) for zone in zones])
        for hit in np.lexsort((rows, areas[found]))[::-1]:  # the best is written last
            names[rows[hit] // points] = zones[found[hit]].name
    return list(zip(names[::2], names[1::2], strict=True))


def _area(corners: Floats) -> float:
    x, y = (corners - corners[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def _compass(point: Floats) -> str:
    if np.hypot(*point) < CENTRE:
        return "centre"
    return COMPASS[round(float(np.arctan2(point[1], point[0])) / (np.pi / 4)) % len(COMPASS)]
