"""The arrays in which evidence is kept. Each has one writer, whose module defines its record."""

from typing import NamedTuple

from streamact.core.compiled.records import Record


class Evidence(NamedTuple):
    observed: Record  # by row, from observed.py
    surroundings: Record  # by row, from neighbours.py
    approaches: Record  # by row, from approach.py
    formed: Record  # by row, from formations/
    trails: Record  # by row, from formations/trail.py
    histories: Record  # by pair, from affinity.py
    file_links: Record  # by pair, from formations/file.py
    areas: Record  # from base_rates.py
