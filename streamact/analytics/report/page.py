"""Writes the report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from streamact.analytics.report import charts, ground, wording
from streamact.analytics.report.figures import Figures
from streamact.config.rules import Line, Zone
from streamact.config.site import Site


def render(title: str, feeds: Mapping[str, Figures], site: Site) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": wording.duration, "number": wording.number}
    environment.globals |= {"charts": charts, "wording": wording, "ratios": _ratios}
    maps = {feed: _map(figures, site) for feed, figures in feeds.items()}
    return environment.get_template("report.html").render(title=title, feeds=feeds, maps=maps)


def _map(figures: Figures, site: Site) -> ground.Map | None:
    counted = {name for _, name in figures.places}
    places: tuple[Zone | Line, ...] = (*site.zones, *site.lines)
    outlines = [(place.name, place.outline) for place in places if place.name in counted]
    return ground.lay_out(figures.heat, outlines) if figures.heat else None


def _ratios(amounts: Sequence[float], seconds: Sequence[float]) -> list[float]:
    return [amount / time if time > 0 else 0 for amount, time in zip(amounts, seconds, strict=True)]
