"""How many proposals the chain needs to reach the posterior, from the last tick's tree or afresh.

python -m benchmarks.activity.warm_start

At ticks of a simulated crowd, a long run finds the level and spread of the log posterior. A chain
has arrived when it is no more than two standard deviations below that level. The warm chain is
the engine's own, and is charged all that it spends on a tick. The cold one starts with everyone
alone, in the gait that the detector gives them, and stops as soon as it arrives.
"""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from benchmarks.harness import SETTLING_SECONDS, crowd
from streamact.activity.inference.posterior import log_posterior
from streamact.activity.recogniser import Recogniser
from streamact.config.engine import EngineSettings
from streamact.tracking.stage import sightings

EVERY_TICKS = 10
PATIENCE = 3000  # rounds of proposals


def just_slid(people: int, seed: int) -> Iterator[Recogniser]:
    recogniser = Recogniser(seed)
    for sighting in sightings(crowd(people, 55, seed).frames()):
        recogniser.detect(sighting)
        for _ in recogniser.slides():
            if (
                sighting.t > SETTLING_SECONDS + 2
                and recogniser.window.chain["tick"] % EVERY_TICKS == 0
            ):
                yield recogniser
            recogniser.revise(EngineSettings().proposals)


def cold(recogniser: Recogniser) -> Recogniser:
    recogniser = deepcopy(recogniser)
    people, pairs, _, chain, model = recogniser.window
    pairs["together"], people["doing"], people["approaching"] = 0, 0, False
    gaits = model["gait"][: model["states"]].tolist()
    for person, observed in zip(
        people[: chain["rows"]], recogniser.evidence.observed, strict=False
    ):
        person["doing"][gaits.index(observed["belief"].argmax())] = person["present"]
    return recogniser


def level_after(recogniser: Recogniser, proposals: int, thorough: bool) -> float:
    recogniser.revise(proposals, thorough)
    return log_posterior(recogniser.window)


def compare(recogniser: Recogniser) -> tuple[int, bool, int]:
    """Return the warm chain's proposals, whether it has then arrived, and the cold chain's."""
    long_run, warm, afresh = deepcopy(recogniser), deepcopy(recogniser), cold(recogniser)
    levels = [level_after(long_run, 1000, True) for _ in range(80)][40:]
    level = np.mean(levels) - 2 * np.std(levels)
    arrived = level_after(warm, EngineSettings().proposals, False) >= level
    for _ in range(PATIENCE):
        if level_after(afresh, 16, True) >= level:
            break
    before, warmly, coldly = (
        each.window.chain["proposed"].sum() for each in (recogniser, warm, afresh)
    )
    return warmly - before, bool(arrived), coldly - before


if __name__ == "__main__":
    print("| people | warm proposals | warm chains arrived | cold proposals | warm / cold |")
    print("| --- " * 5 + "|")
    for size in (10, 50):
        runs = [compare(own) for seed in range(3) for own in just_slid(size, seed)]
        warm, arrived, afresh = np.mean(runs, axis=0)
        print(f"| {size} | {warm:,.0f} | {arrived:.0%} | {afresh:,.0f} | {warm / afresh:.3f} |")
