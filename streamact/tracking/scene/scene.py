"""Follows the cameras of one scene, each on its own, and tells of them as one feed."""

import math
from collections import Counter
from collections.abc import Callable

from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.errors import Refusal
from streamact.core.limits import MAX_FEEDS
from streamact.core.message import Message, folded
from streamact.core.sighting import Sighting
from streamact.core.stats import Stats
from streamact.tracking.camera import Camera
from streamact.tracking.clock import Fault, Taken
from streamact.tracking.scene.clock import LONGEST_LAG, SceneClock, Timing
from streamact.tracking.scene.fusion import Fusion

_EARLY = 0.9  # A sighting may come after this share of a frame interval, so that jitter skips none.


class Scene:
    """Has the methods of a `Camera`. It gives a sighting as often as its fastest camera sends."""

    def __init__(self, site: Site, name: str, stats: Stats, names: Callable[[], str]) -> None:
        self.fault: Fault | None = None
        self.thinned = False
        self._site, self._name, self._stats = site, name, stats
        self._cameras: dict[str, Camera] = {}  # by folded name
        self._patience: dict[Camera, float] = {}
        self._spelling = {folded(feed): feed for feed in site.cameras_of(name)}
        self._clock = SceneClock(self._spelling.values())
        self._fusion = Fusion(names)
        self.people = self._fusion.people
        self._told = -math.inf  # the time of the last sighting
        self._fastest: Camera | None = None

    @property
    def now(self) -> float:
        return self._clock.now

    @property
    def period(self) -> float:
        return self._fastest.period if self._fastest else 0.0

    @property
    def patience(self) -> float:
        return max(self._patience.values(), default=0.0)

    @property
    def stuck(self) -> bool:
        return all(camera.stuck for camera in self._cameras.values())

    def admit(self, message: Message) -> list[Taken]:
        camera = self._camera(message.feed)
        camera.thinned = self.thinned
        taken, self._patience[camera] = camera.admit(message), camera.patience
        self.fault = camera.fault and camera.fault._replace(camera=camera.feed)
        return self._in_step(camera, taken)

    def flush(self) -> list[Taken]:
        self._told = -math.inf
        cameras = [c for c in self._cameras.values() if not c.now < self.now - LONGEST_LAG]
        return [taken for c in cameras for taken in self._in_step(c, c.flush())]

    def see(self, taken: Taken) -> Sighting | None:
        camera, now = self._camera(taken.rows.message.feed), taken.scene_time
        if taken.after_reset:
            self.end_all()
        self._fusion.observe(camera.feed, camera.see(taken), camera.people, now, camera.period)
        if self._fastest is None or 0 < camera.period < (self.period or math.inf):
            self._fastest = camera
        if 0 <= now - self._told < _EARLY * self.period:
            return None
        self._told = now
        for name, seconds in self.silent_cameras().items():
            if (dead := self._cameras.get(folded(name))) and seconds > self._silence_limit(dead):
                self._end_camera(dead)
        return self._fusion.sighting(now)

    def slots_of(self, message: Message) -> Ints:
        camera = self._camera(message.feed)
        return self._fusion.slots_of(camera.feed, camera.slots_of(message))

    def silent_cameras(self) -> dict[str, float]:
        """Return for how long, by the scene's time, each camera has sent nothing."""
        return self._clock.silences()

    def end_all(self) -> None:
        for camera in self._cameras.values():
            self._end_camera(camera)
        self.people.end_all()

    def take_notice(self) -> str | None:
        notices = ((camera.feed, camera.take_notice()) for camera in self._cameras.values())
        return next((f"{feed}: {notice}" for feed, notice in notices if notice), None)

    def repairs(self) -> Counter[tuple[str, str]]:
        overlaps = Counter({(feed, "overlap"): n for feed, n in self._fusion.overlaps.items()})
        return sum((camera.repairs() for camera in self._cameras.values()), overlaps)

    def reload(self, site: Site) -> None:
        self._site = self._site.model_copy(update={"zones": site.zones})
        for camera in self._cameras.values():
            camera.reload(site)

    def _camera(self, feed: str) -> Camera:
        name = folded(feed)
        if name not in self._cameras:
            if folded(self._site.scene_of(feed)) != folded(self._name):
                raise Refusal(f"feed {feed!r} is not in the scene {self._name!r}: set its `scene`")
            if len(self._cameras) >= MAX_FEEDS:
                raise Refusal(f"a scene may have at most {MAX_FEEDS} cameras")
            spelt = self._spelling.get(name, feed)
            self._cameras[name] = Camera(self._site, spelt, self._stats, lambda: "")
        return self._cameras[name]

    def _in_step(self, camera: Camera, frames: list[Taken]) -> list[Taken]:
        """Leave out the frames that lag too far. Only the whole scene's clock can be reset."""
        in_step = []
        for taken in frames:
            if taken.after_reset:
                self._end_camera(camera)
            behind = self.now - taken.rows.t
            timing = self._clock.admit(camera.feed, taken.rows.t)
            if timing is not Timing.TOO_LATE:
                in_step.append(
                    taken._replace(after_reset=timing is Timing.RESET, scene_time=self.now)
                )
                continue
            self._stats.frames_rejected["late"] += 1
            if len(taken.rows.ids):
                self._end_camera(camera)
                self.fault = Fault(
                    "lagging", f"{behind:.3g} s behind the other cameras", camera.feed
                )
        return in_step

    def _silence_limit(self, camera: Camera) -> float:
        return max(self._site.engine.silence_seconds, camera.patience)

    def _end_camera(self, camera: Camera) -> None:
        if camera.people.live.any():
            camera.end_all()
            self._fusion.forget(camera.feed)
        if camera is self._fastest:
            self._fastest = None
