"""The best one-to-one matching in a sparse graph, by Bertsekas' auction."""

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step
from streamact.core.compiled.records import NOBODY

LEAST_BID = 0.01  # Each bidder ends within this of their best choice at the final prices.


@allocating_step
def assign(choices: Ints, scores: Floats, count: int) -> Ints:
    """Give each bidder one of `count` objects, or NOBODY, so that the scores' sum is greatest.

    Row i of `choices` lists the objects that bidder i can have, and `scores` what each is worth
    to them. Having none is worth 0, so a choice with no positive score is never taken.
    """
    won = np.full(len(choices), NOBODY)
    owner, price = np.full(count, NOBODY), np.zeros(count)
    for first in range(len(choices)):
        bidder = first
        while bidder != NOBODY:
            best, gain, next_gain = NOBODY, 0.0, 0.0
            for k in range(choices.shape[1]):
                if scores[bidder, k] > 0:
                    net = scores[bidder, k] - price[choices[bidder, k]]
                    if net > gain:
                        best, gain, next_gain = choices[bidder, k], net, gain
                    elif net > next_gain:
                        next_gain = net
            won[bidder] = best
            if best == NOBODY:
                break
            price[best] += gain - next_gain + LEAST_BID
            bidder, owner[best] = owner[best], bidder
    return won
