"""From verdicts on people to claims about groups and activities."""

from collections import defaultdict, namedtuple
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from streamact.activity.consensus import VERDICT
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.recogniser import Recogniser
from streamact.activity.window import NOBODY

Verdict = Any
verdict_from = namedtuple("Verdict", VERDICT.names)._make  # type: ignore[misc, attr-defined]

# A person is in at most one claim of each layer. The first three nest, outermost first.
GATHERING, ACTIVITY, GAIT, GROUP = LAYERS = range(4)


@dataclass(slots=True)
class Claim:
    label: str
    people: list[Verdict]
    p: float
    anchors: list[Verdict]  # those whose centre is its position
    extra: dict[str, Any] = field(default_factory=dict)


def claims_by_layer(recogniser: Recogniser, verdicts: Iterable[Verdict]) -> list[list[Claim]]:
    bands, parties = defaultdict(list), defaultdict(list)
    for verdict in verdicts:
        if verdict.slot != NOBODY:
            bands[verdict.band].append(verdict)
            parties[verdict.party].append(verdict)

    layers: list[list[Claim]] = [[] for _ in LAYERS]
    for band in bands.values():
        first = band[0]
        p_company = recogniser.calibrated(fmean([v.p_company for v in band]))
        if len(band) > 1:
            layers[GROUP].append(Claim("GROUP", band, p_company, band))
        if first.state == NOBODY:
            continue
        activity, gait = recogniser.states[first.state]
        layers[GAIT].append(Claim(gait, band, fmean([v.p_gait for v in band]), band))
        p = fmean([v.p_activity for v in band])
        people = parties[first.party] if recogniser.hosts[first.state] else band
        if len(people) < recogniser.grammar[activity].min_people:
            continue
        if not recogniser.hosts[first.state]:
            layers[ACTIVITY].append(Claim(activity, band, p, band))
        elif first.is_guest:
            continue
        elif len(band) > 1:
            extra = {"phase": "gathered", "eta": None}
            layers[GATHERING].append(Claim(activity, people, p * p_company, band, extra))
        else:
            guests = [v for v in people if v.is_guest]
            extra = {"phase": "forming", "eta": round(recogniser.t + min(v.eta for v in guests), 2)}
            p = max(v.p_approach for v in guests)
            layers[GATHERING].append(Claim(activity, people, p, band, extra))
    return layers


def seconds_held(layer: int, people: list[Verdict]) -> float:
    """How long the chain's tree has borne a new claim out."""
    ages = []
    for verdict in people:
        ticks = (verdict.company, verdict.activity, verdict.gait, verdict.company)[layer]
        if layer == GATHERING:
            ticks &= verdict.activity
        unbroken = (ticks ^ (ticks + 1)).bit_length() - 1
        ages.append(min(unbroken, verdict.regrouped) if layer in (ACTIVITY, GAIT) else unbroken)
    return max(ages) * TICK_SECONDS


def seconds_since_held(layer: int, people: list[Verdict]) -> float:
    """How long ago the tree last bore a lapsed claim out. Infinite if not within the window."""
    ticks = [
        (v.company & v.was_activity, v.was_activity, v.was_gait, v.company)[layer] for v in people
    ]
    ages = [(bits & -bits).bit_length() - 1 for bits in ticks if bits]
    return max(ages) * TICK_SECONDS if ages else float("inf")
