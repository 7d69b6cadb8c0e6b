"""Lays out the report's bar charts. The page's template draws them."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from streamact.analytics.report.timeline import Timeline
from streamact.analytics.report.wording import duration, is_date, moment, number
from streamact.analytics.tally import Durations

_MOST_LABELS = 7
_HOUR, _DAY = 3600, 86400
_LABEL_STEPS = (5, 10, 30, 60, 120, 300, 600, 1800, *(n * _HOUR for n in (1, 2, 4, 6, 12, 24)))
_EDGES = (
    0,
    2,
    5,
    10,
    20,
    30,
    60,
    120,
    300,
    600,
    1200,
    1800,
    *(n * _HOUR for n in (1, 2, 4, 8, 24)),
)
_MOST_SIZES = 6


class Bar(NamedTuple):
    heights: list[float]  # of each series, in per cent of the chart's
    tip: str
    label: str  # for the axis, and often empty


class Chart(NamedTuple):
    series: list[str]
    bars: list[Bar]
    scale: list[str]  # the values at the top, the middle and the bottom
    labels_mark_edges: bool


def over_time(timeline: Timeline, series: Mapping[str, Sequence[float]]) -> Chart:
    width, bars = timeline.width, timeline.bars
    span = width * len(bars)
    steps = (step for step in _LABEL_STEPS if step % width == 0 and span <= _MOST_LABELS * step)
    step = next(steps, width * math.ceil(len(bars) / _MOST_LABELS))
    step = math.ceil(step / _DAY) * _DAY if step > _DAY else step
    starts = [bar * width for bar in bars]
    days = span > _DAY and is_date(timeline.start)
    names = [moment(start, width, days) for start in starts]
    labels = [
        "" if start % step else moment(start, _DAY if days and start % _DAY == 0 else step)
        for start in starts
    ]
    return _chart(series, names, labels, labels_mark_edges=True)


def histogram(durations: Durations) -> Chart:
    """Count durations between round numbers, from the first class that has any to the last."""
    totals = [0, *map(durations.at_most, _EDGES[1:]), durations.count]
    counts = [after - before for before, after in pairwise(totals)]
    used = [index for index, count in enumerate(counts) if count]
    shown = range(used[0], used[-1] + 1)
    names = [*(f"up to {duration(edge)}" for edge in _EDGES[1:]), "longer"]
    labels = [duration(_EDGES[index]) for index in shown]
    values = {"people": [counts[index] for index in shown]}
    return _chart(values, [names[index] for index in shown], labels, labels_mark_edges=True)


def sizes(visits: Mapping[int, int]) -> Chart:
    counts = [visits.get(size, 0) for size in range(1, _MOST_SIZES)]
    counts.append(sum(count for size, count in visits.items() if size >= _MOST_SIZES))
    names = ["alone", *map(str, range(2, _MOST_SIZES)), f"{_MOST_SIZES}+"]
    return _chart({"visits": counts}, names, names, labels_mark_edges=False)


def round_above(value: float) -> float:
    """Return the least of 1, 2, 3, 4, 6, 8, 10, 20, ... that is enough."""
    unit = 10.0 ** math.floor(math.log10(value)) if value > 0 else 1
    return next(unit * factor for factor in (1, 2, 3, 4, 6, 8, 10) if unit * factor >= value)


def _chart(
    series: Mapping[str, Sequence[float]],
    names: Sequence[str],
    labels: Sequence[str],
    labels_mark_edges: bool,
) -> Chart:
    top = round_above(max(max(values, default=0) for values in series.values()))
    if top in (1, 3) and all(value % 1 == 0 for values in series.values() for value in values):
        top += 1  # There is no half a person.
    bars = []
    for name, label, *values in zip(names, labels, *series.values(), strict=True):
        said = ", ".join(f"{what} {number(v)}" for what, v in zip(series, values, strict=True))
        bars.append(
            Bar([round(100 * value / top, 1) for value in values], f"{name}: {said}", label)
        )
    return Chart(list(series), bars, [number(top), number(top / 2), "0"], labels_mark_edges)
