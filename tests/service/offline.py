"""The service's feeds and engines on a simulated clock, with no socket between them."""

import tomllib

from streamact.config.site import Site
from streamact.io.wire import from_map
from streamact.service.engines.workers import Engines, LocalWorker
from streamact.service.envelope import Envelope
from streamact.service.feeds.registry import Registry
from streamact.service.overload.backlog import Quota
from streamact.service.state_dir import StateDir


def site_of(text):
    return Site.model_validate(tomllib.loads(text))


class Offline:
    def __init__(self, config, folder):
        self.site, self.now, self.events = site_of(config), 0.0, []
        self.engines, self._quota = Engines(self.site, None, 0), Quota()
        self.registry = Registry(self.site, [LocalWorker(self.engines)], StateDir(folder), 0.0)

    def send(self, frames, connection=0, apart=0.1, **more):
        """Each frame arrives `apart` seconds after the last. One may name its own `connection`."""
        for frame in frames:
            message = from_map(frame | more)
            if camera := self.registry.camera(message.feed, self.now):
                way = frame.get("connection", connection)
                camera.receive(Envelope(message, message, 1), way, self._quota, self.now)
            self.wait(apart)

    def wait(self, seconds):
        before, self.now = self.now, self.now + seconds
        is_review_due = before // 0.5 != self.now // 0.5
        if is_review_due:
            self.registry.review(self.now)
        for feed in list(self.registry.feeds.values()):
            self._work(feed)
            if is_review_due and feed.name in self.registry.feeds:
                feed.review(self.now)
                self._work(feed)

    def reload(self, config):
        self.registry.reload(site_of(config), self.now)

    def close(self):
        for feed in list(self.registry.feeds.values()):
            feed.closing = "shutdown"
            self._work(feed)
        return self.events

    def pick(self, **fields):
        return [event for event in self.events if fields.items() <= event.items()]

    def snapshot(self, name):
        self.registry.feeds[name].wants_stats = True
        self.wait(0)
        return self.registry.feeds[name].snapshot(self.now)

    def _work(self, feed):
        while task := feed.task(self.now, 10**6):
            (result,) = self.engines.run([task])
            self.events += [event | {"run": "only"} for event in feed.take_result(result, self.now)]
            if result.closed and self.registry.drop_if_retired(feed):
                return
