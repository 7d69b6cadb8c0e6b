"""Seeded scenes whose true activities are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamact.core.errors import Refusal
from streamact.simulation import crowd, formations, lobby, meetings
from streamact.simulation.scene import Scene, film
from streamact.simulation.script import Script
from streamact.simulation.trackers import merged, split_among, with_faults

__all__ = ["SCENES", "Scene", "simulate"]

MAX_PERSON_SECONDS = 3_000_000
MAX_ROWS = 30_000_000
MAX_STAGED = 1_000  # people in one queue, crush or reception
MAX_CAMERAS = 64


class _Play(NamedTuple):
    stage: Callable[..., None]
    people: int | None = None  # the default, if the scene takes a number of people
    seconds: float | None = None  # the default, or None if it lasts until its story ends


SCENES = {
    "lobby": _Play(lobby.stage, None, 90.0),
    "exchange": _Play(meetings.exchange),
    "nested": _Play(meetings.nested),
    "crowd": _Play(crowd.stage, 100, 60.0),
    "reception": _Play(formations.reception, 20, 90.0),
    "audience": _Play(formations.audience, 51, 30.0),
    "queue": _Play(formations.queue, 8, 90.0),
    "crush": _Play(formations.crush, 60, 60.0),
    "follow": _Play(formations.follow, None, 90.0),
    "corridor": _Play(formations.corridor, None, 60.0),
    "platform": _Play(formations.platform, 15, 60.0),
}


def simulate(
    scene: str,
    seed: int = 0,
    fps: float = 10.0,
    noise: float = 0.05,
    people: int | None = None,
    seconds: float | None = None,
    faults: float = 0.0,
    cameras: int = 1,
) -> Scene:
    """Stage one of `SCENES`, and track it at `fps` frames a second.

    The seed alone decides what happens, so another `fps` or `noise` (the tracker's error, as a
    standard deviation in metres) shows the same scene. With `faults`, the tracker loses people and
    swaps their ids: 1 is as often as an ordinary one does. Several `cameras` share out the ground.
    """
    if scene not in SCENES:
        raise Refusal(f"no scene is called {scene!r}: choose from {', '.join(SCENES)}")
    play = SCENES[scene]
    if people is not None and play.people is None:
        raise Refusal(f"the {scene} scene has its own cast, so it takes no number of people")
    if seconds is not None and play.seconds is None:
        raise Refusal(f"the {scene} scene lasts until its story ends, so it takes no length")
    if not (0 < fps <= 1000 and 0 <= noise <= 10):
        raise Refusal("fps must be above 0 and at most 1000, and noise from 0 to 10 metres")
    if not (0 <= faults <= 10 and 1 <= cameras <= MAX_CAMERAS):
        raise Refusal(f"faults must be from 0 to 10, and cameras from 1 to {MAX_CAMERAS}")
    people = play.people if people is None else people
    seconds = play.seconds if seconds is None else seconds
    if seconds is not None:
        _check_size(lobby.PEOPLE_IN_VIEW if people is None else people, seconds, fps)
    if people is not None and scene != "crowd" and not 2 <= people <= MAX_STAGED:
        raise Refusal(f"the {scene} scene takes from 2 to {MAX_STAGED:,} people")

    script = Script(np.random.default_rng(seed))
    play.stage(script, *(size for size in (people, seconds) if size is not None))
    filmed = film(script, seconds or max(person.t for person in script.people), fps, noise)
    views = split_among(filmed, cameras, script.rng) if cameras > 1 else [filmed]
    if faults:
        views = [with_faults(view, faults, fps, script.rng) for view in views]
    return merged(views) if cameras > 1 else views[0]


def _check_size(people: int, seconds: float, fps: float) -> None:
    if not (people >= 1 and seconds >= 1):
        raise Refusal("a scene needs at least one person and one second")
    # Those in view at the start have been on their way for a while, which is simulated too.
    if people * (seconds + 30) > MAX_PERSON_SECONDS or people * seconds * fps > MAX_ROWS:
        raise Refusal(
            f"{people:,} people for {seconds:g} s at {fps:g} fps is past the limit of "
            f"{MAX_PERSON_SECONDS:,} person-seconds or {MAX_ROWS:,} rows"
        )
