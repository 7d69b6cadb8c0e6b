"""Which of a tracker's ids name somebody."""

import numpy as np

from streamact.core.frame import TrackId
from streamact.core.limits import MAX_ID_LENGTH

# What trackers give to objects that they have not confirmed. Many objects share it.
_UNTRACKED_NUMBERS = {-1, 2**64 - 1}
_UNTRACKED_WORDS = {"", "none", "null", "nan", *map(str, _UNTRACKED_NUMBERS)}
_LONGEST_NUMBER = 10 ** (MAX_ID_LENGTH - 1)


def track_id(given: TrackId | float | np.number | None) -> TrackId | None:
    """Return the id in a form that msgpack and JSON can carry, or None if it names nobody."""
    if type(given) in (int, np.int64) and 0 <= (number := int(given)) < 2**63:  # type: ignore[arg-type]
        return number
    if given is None:
        return None
    if isinstance(given, str):
        if given.strip().lower() in _UNTRACKED_WORDS:
            return None
        return given.encode(errors="backslashreplace").decode()
    # Ultralytics holds ids as floats. Past 2^53 those have lost digits, and so identity.
    if isinstance(given, float | np.floating) and not (
        float(given).is_integer() and abs(float(given)) <= 2**53
    ):
        return None
    number = int(given)
    if number in _UNTRACKED_NUMBERS or abs(number) >= _LONGEST_NUMBER:
        return None
    return number if -(2**63) <= number < 2**64 else str(number)
