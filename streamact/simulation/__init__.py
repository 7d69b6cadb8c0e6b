"""Seeded scenes whose true activities are known."""

import numpy as np

from streamact.core.errors import Refusal
from streamact.simulation import crowd, lobby, meetings
from streamact.simulation.scene import Scene, film
from streamact.simulation.script import Script

__all__ = ["Scene", "simulate"]

MAX_PERSON_SECONDS = 3_000_000
MAX_ROWS = 30_000_000


def simulate(
    scene: str,
    seed: int = 0,
    fps: float = 10.0,
    noise: float = 0.05,
    people: int | None = None,
    seconds: float | None = None,
) -> Scene:
    """Stage `lobby`, `exchange`, `nested` or `crowd`, and track it at `fps` frames a second.

    The seed alone decides what happens, so another `fps` or `noise` (the tracker's error, as a
    standard deviation in metres) shows the same scene. `people` is how many a crowd has in view.
    `seconds` is the length of a lobby or crowd; the other two last until their story ends.
    """
    if people is not None and scene != "crowd":
        raise Refusal(f"only the crowd scene takes a number of people, not {scene}")
    if not (0 < fps <= 1000 and 0 <= noise <= 10):
        raise Refusal("fps must be above 0 and at most 1000, and noise from 0 to 10 metres")
    script = Script(np.random.default_rng(seed))
    if scene in ("exchange", "nested"):
        if seconds is not None:
            raise Refusal(f"the {scene} scene lasts until its story ends, so it takes no length")
        (meetings.exchange if scene == "exchange" else meetings.nested)(script)
        seconds = max(person.t for person in script.people)
    elif scene == "lobby":
        seconds = 90.0 if seconds is None else seconds
        _check_size(lobby.PEOPLE_IN_VIEW, seconds, fps)
        lobby.stage(script, seconds)
    elif scene == "crowd":
        people, seconds = 100 if people is None else people, 60.0 if seconds is None else seconds
        _check_size(people, seconds, fps)
        crowd.stage(script, people, seconds)
    else:
        raise Refusal(f"no scene is called {scene!r}: choose lobby, exchange, nested or crowd")
    return film(script, seconds, fps, noise)


def _check_size(people: int, seconds: float, fps: float) -> None:
    if not (people >= 1 and seconds >= 1):
        raise Refusal("a scene needs at least one person and one second")
    # Those in view at the start have been on their way for a while, which is simulated too.
    if people * (seconds + 30) > MAX_PERSON_SECONDS or people * seconds * fps > MAX_ROWS:
        raise Refusal(
            f"{people:,} people for {seconds:g} s at {fps:g} fps is past the limit of "
            f"{MAX_PERSON_SECONDS:,} person-seconds or {MAX_ROWS:,} rows"
        )
