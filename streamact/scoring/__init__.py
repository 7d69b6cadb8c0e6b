"""How well states agree with the truth. Both are tables in the columns of `--states`."""

from streamact.scoring.measures import Tally, pooled, score
from streamact.scoring.tables import read_states, states_table

__all__ = ["Tally", "pooled", "read_states", "score", "states_table"]
