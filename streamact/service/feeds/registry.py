"""Which feeds there are: those that send, those that should, and those that have retired."""

import logging
import sys
from collections import deque
from collections.abc import Sequence

from streamact.config.feeds import settings_for
from streamact.config.site import Site
from streamact.core.limits import MAX_FEEDS
from streamact.core.message import folded
from streamact.service.engines.workers import Worker
from streamact.service.feeds.camera import Camera
from streamact.service.feeds.feed import Feed
from streamact.service.state_dir import StateDir

log = logging.getLogger(__name__)

REMEMBERED_SEQS = 65_536  # of retired feeds, so that one that comes back numbers on


class Registry:
    """A camera that should send has a feed from the start, so that its silence is noticed."""

    def __init__(self, site: Site, workers: Sequence[Worker], state: StateDir, now: float) -> None:
        self.feeds: dict[str, Feed] = {}
        self.placed: dict[Worker, deque[Feed]] = {worker: deque() for worker in workers}
        self._site, self._state = site, state
        self._cameras: dict[str, tuple[Camera, Feed]] = {}
        self._last_seqs: dict[str, int] = {}
        self._watched = set(state.cameras)  # heard at some time, and with a rule on their health
        self.reload(site, now)

    def camera(self, name: str, now: float) -> Camera | None:
        """Return the camera that takes a name's frames, or None if there are too many."""
        camera = self._cameras[name][0] if name in self._cameras else self._add(name, now)
        if camera and not camera.frames and self._is_watched(name):
            self._watched.add(name)
        return camera

    def reload(self, site: Site, now: float) -> None:
        old, self._site = self._site, site
        self._named = _names_in(site)
        self._retired = set(map(folded, site.service.retired))
        self._watched = set(filter(self._is_watched, [*self._watched, *self._heard()]))
        for feed in self.feeds.values():
            feed.reload(site)
            if _engine_settings(old, feed.name) != _engine_settings(site, feed.name):
                feed.closing = "reloaded"
        expected = {folded(name): name for name in sorted(self._watched)} | self._named
        for name, (camera, feed) in list(self._cameras.items()):
            if site.scene_of(name) != feed.name:
                self._remove(name, "reloaded")
            elif not camera.frames and folded(name) not in expected:
                self._remove(name, "retired")
        present = set(map(folded, self._cameras))
        for name in [*sorted(self._watched), *self._named.values()]:
            if folded(name) not in present:
                present.add(folded(name))
                self._add(name, now)

    def review(self, now: float) -> None:
        for name, (camera, feed) in list(self._cameras.items()):
            if camera.status(now) != "silent":
                continue
            if folded(name) in self._retired:
                self._remove(name, "retired")
            elif not camera.frames and folded(name) in self._named:
                feed.faults["never_seen"] = self._notice(name)
        self._state.remember(self._watched)

    def drop_if_retired(self, feed: Feed) -> bool:
        """Let go of a feed whose engine has closed, unless it is still needed."""
        if feed.cameras:
            return False
        feed.backlog.take(sys.maxsize)  # frees the memory of frames that nobody will act on
        del self.feeds[feed.name]
        next(feeds for feeds in self.placed.values() if feed in feeds).remove(feed)
        self._last_seqs[feed.name] = feed.seq
        if len(self._last_seqs) > REMEMBERED_SEQS:
            del self._last_seqs[next(iter(self._last_seqs))]
        return True

    def _add(self, name: str, now: float) -> Camera | None:
        for other, (camera, _) in list(self._cameras.items()):
            if not camera.frames and folded(other) == folded(name):  # the frames' spelling wins
                self._remove(other, "resumed")
        if len(self._cameras) >= MAX_FEEDS and not self._retire_a_dead_camera(now):
            return None
        scene = self._site.scene_of(name)
        if scene not in self.feeds:
            self.feeds[scene] = Feed(scene, self._site, now, self._last_seqs.pop(scene, 0))
            min(self.placed.values(), key=len).append(self.feeds[scene])
        self._cameras[name] = self.feeds[scene].add_camera(name, now), self.feeds[scene]
        return self._cameras[name][0]

    def _retire_a_dead_camera(self, now: float) -> bool:
        """Pick the longest silent that the site file does not name, and one unwatched if any is."""
        dead = [
            (name in self._watched, camera.heard_at, name)
            for name, (camera, _) in self._cameras.items()
            if camera.status(now) == "silent" and folded(name) not in self._named
        ]
        if dead:
            log.warning("feed %r is silent, and retires to make room for a new one", min(dead)[2])
            self._remove(min(dead)[2], "retired")
        return bool(dead)

    def _remove(self, name: str, reason: str) -> None:
        _, feed = self._cameras.pop(name)
        del feed.cameras[name]
        if reason != "reloaded":
            self._watched.discard(name)
        if not feed.cameras:
            feed.closing = reason

    def _is_watched(self, name: str) -> bool:
        rules = self._site.rules_for(self._site.scene_of(name))
        return folded(name) not in self._retired and any(rule.is_about_feed for rule in rules)

    def _heard(self) -> list[str]:
        return [name for name, (camera, _) in self._cameras.items() if camera.frames]

    def _notice(self, name: str) -> str:
        heard = [*map(repr, self._heard())]
        others = f"frames come as {', '.join(heard[:5])}" if heard else "nor has any other"
        return f"the site file names the feed {name!r}, which has sent nothing; {others}"


def _names_in(site: Site) -> dict[str, str]:
    """Return the cameras that the site file names and has not retired, by their folded names."""
    parts = (part for rule in site.rules for part in (rule, *site.places_of(rule)) if part)
    names = [*(part.feed for part in parts if part.feed), *site.feeds.keys() - {"default"}]
    scenes = [section.scene for section in site.feeds.values() if section.scene]
    others = set(map(folded, (*scenes, *site.service.retired)))
    return {folded(name): name for name in sorted(names) if folded(name) not in others}


def _engine_settings(site: Site, feed: str) -> object:
    """Return the settings that an engine cannot change while it runs."""
    cameras = {name: settings_for(site.feeds, name) for name in (feed, *site.cameras_of(feed))}
    return site.engine, site.activities, cameras
