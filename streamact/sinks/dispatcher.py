"""Hands each alert event to every sink that wants it, without ever waiting for one."""

import json
import logging
import secrets
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry

from streamact.config.site import Site
from streamact.sinks.delivery import Delivery
from streamact.sinks.message import Message
from streamact.sinks.metrics import SinkMetrics
from streamact.sinks.spool.outbox import Outbox
from streamact.sinks.spool.store import Spool
from streamact.sinks.target import Target, named_sinks

log = logging.getLogger(__name__)


class Dispatcher:
    """Starts delivering at once, first what an earlier run left. With no sinks it does nothing.

    Messages link to `page_url`, unless the site file gives the page's address.
    """

    def __init__(
        self,
        site: Site,
        state_dir: Path,
        registry: CollectorRegistry | None = None,
        page_url: str | None = None,
    ) -> None:
        self._state_dir, self._page_url = state_dir, page_url
        self._spool: Spool | None = None
        self._active: list[Delivery] = []
        self._latest: dict[str, Delivery] = {}  # by outbox, with those of removed sinks
        try:
            self.reload(site)
        except BaseException:
            self.close(0)
            raise
        if registry is not None:
            registry.register(SinkMetrics(lambda: (self._active, self._spool)))

    @property
    def waiting(self) -> int:
        """How many deliveries are still to be made, over all sinks."""
        return sum(len(delivery.outbox) for delivery in self._active)

    def reload(self, site: Site) -> None:
        """Take a site's sinks and read their secrets, or raise `Refusal` and change nothing."""
        targets = [Target.read(*named, site, self._page_url) for named in named_sinks(site).items()]
        if not (targets or self._spool):
            return
        spool = self._spool = self._spool or Spool(self._state_dir)
        by_outbox = dict(zip(_outbox_keys(targets, spool), targets, strict=True))
        new_sinks = {
            key: target.open(spool.map(f"{key}/memory"))
            for key, target in by_outbox.items()
            if not (key in self._latest and self._latest[key].is_serving(target))
        }
        now = time.time()  # Every sink gets the same end of an alert.
        for key, sink in new_sinks.items():
            target, before = by_outbox[key], self._latest.get(key)
            spool.map("sinks")[key] = json.dumps(target.identity)
            outbox = before.outbox if before else Outbox(spool, key)
            if not before and (ended := outbox.end_open_alerts("crashed", now)):
                log.warning("sink %s: ending %d alerts left open by a crash", target.name, ended)
            self._latest[key] = Delivery(target, sink, outbox)
            self._latest[key].start(after=before)
        for key, delivery in self._latest.items():
            if key not in by_outbox:
                delivery.outbox.end_open_alerts("reloaded", now)
                delivery.finish()
        self._active = [self._latest[key] for key in by_outbox]

    def submit(self, event: Mapping[str, Any]) -> None:
        """Take an alert's wire map, with `run` and `time`. On return it will survive a kill."""
        if self._spool is None:
            return
        message = Message.of(dict(event))
        with self._spool.transaction():
            for delivery in self._active:
                # A sink gets all of an alert or none, even if a reload changes what it wants.
                wanted = message.change == "start" and delivery.target.wants(event)
                if not (wanted or delivery.outbox.is_open(message.alert)):
                    continue
                if lost := delivery.outbox.add(message):
                    log.error("sink %s is too far behind: lost %d events", delivery.name, lost)
                delivery.wake()

    def flush(self, timeout: float) -> bool:
        """Wait, through failures and retries, and say whether everything was delivered."""
        deadline = time.monotonic() + timeout
        while self.waiting and time.monotonic() < deadline:
            time.sleep(0.002)
        return not self.waiting

    def close(self, timeout: float) -> None:
        """Deliver until a sink fails or time is up. The rest waits for the next run."""
        if self._spool is None:
            return
        deadline = time.monotonic() + timeout
        for delivery in self._latest.values():
            delivery.finish()
        for delivery in self._latest.values():
            delivery.join(max(deadline - time.monotonic(), 0.0))
            if left := len(delivery.outbox):
                where = self._spool.path
                log.warning("sink %s: %d alert events still wait in %s", delivery.name, left, where)
        self._spool.close()


def _outbox_keys(targets: Sequence[Target], spool: Spool) -> list[str]:
    """Find each sink the outbox that it had before, though the site file changed.

    The address counts first, so that reordering sinks never sends one's alerts to another. The
    name counts next, so that alerts which waited for a mistyped URL follow its correction.
    """
    kind, address, name = range(3)
    unclaimed = {key: json.loads(identity) for key, identity in spool.map("sinks").items()}
    claimed: dict[int, str] = {}
    for parts in ((kind, address, name), (kind, address), (kind, name)):
        for index, target in enumerate(targets):
            for key, old in list(unclaimed.items()):
                if index not in claimed and all(old[i] == target.identity[i] for i in parts):
                    claimed[index] = key
                    del unclaimed[key]
    for key, old in unclaimed.items():
        if left := len(spool.map(f"{key}/waiting")):
            log.warning("%d alert events wait for sink %s, which is not set up", left, old[name])
    return [claimed.get(index) or secrets.token_hex(4) for index in range(len(targets))]
