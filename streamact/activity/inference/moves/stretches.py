"""Helpers for moves that change a pair's company over a stretch of ticks."""

from streamact.activity.inference.draws import (
    any_of,
    below,
    uniform,
)
from streamact.activity.ticks import between, count, edges, has, lowest, next_above
from streamact.activity.window import REDRAWN, Window, state_edges
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record

# A stretch usually runs from the newest tick to where the pair last joined or parted, or over
# only a few ticks, where new evidence is. Else it starts or stops at some boundary, or anywhere.
USUAL, NEWEST, AT_BOUNDARY, ANYWHERE = 0.45, 0.35, 0.15, 0.05


@step
def draw_stretch(w: Window, person: Record, pair: Record) -> tuple[int, int]:
    """Draw two edges between which the pair is either together or apart throughout."""
    span = pair.span & w.chain.editable
    boundaries = state_edges(w, person) | edges(pair.together)
    new = _draw_edge(w.chain, span, lowest(span), 1, boundaries)
    end = next_above(edges(pair.together) | edges(span), new)
    return new, _draw_edge(w.chain, between(new + 1, end + 1), end, REDRAWN, boundaries)


@step
def stretch_chance(w: Window, person: Record, pair: Record, new: int, old: int) -> float:
    span = pair.span & w.chain.editable
    boundaries = state_edges(w, person) | edges(pair.together)
    end = next_above(edges(pair.together) | edges(span), new)
    chance = _edge_chance(span, lowest(span), 1, boundaries, new)
    return chance * _edge_chance(between(new + 1, end + 1), end, REDRAWN, boundaries, old)


@step
def _draw_edge(chain: Record, choices: int, usual: int, few: int, boundaries: int) -> int:
    draw = uniform(chain)
    if draw < USUAL:
        return usual
    if draw < USUAL + NEWEST:
        return lowest(choices) + below(chain, min(count(choices), few))
    if draw < USUAL + NEWEST + AT_BOUNDARY:
        return any_of(chain, boundaries & choices | 1 << usual)
    return lowest(choices) + below(chain, count(choices))


@step
def _edge_chance(choices: int, usual: int, few: int, boundaries: int, edge: int) -> float:
    boundaries = boundaries & choices | 1 << usual
    chance = USUAL * (edge == usual) + ANYWHERE / count(choices)
    chance += NEWEST * (edge < lowest(choices) + few) / min(count(choices), few)
    return chance + AT_BOUNDARY * has(boundaries, edge) / count(boundaries)


@step
def same_states(w: Window, a: Record, b: Record, ticks: int) -> bool:
    differ = 0
    for state in range(w.model.states):
        differ |= a.doing[state] ^ b.doing[state]
    return not differ & ticks
