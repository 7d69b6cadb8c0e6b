"""Hands each alert event to every sink, without ever waiting for one."""

import hashlib
import json
import logging
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult

from platformdirs import user_state_path
from prometheus_client import CollectorRegistry

from streamact.config.sinks import SinkSettings
from streamact.core.errors import Refusal
from streamact.sinks.delivery import Delivery
from streamact.sinks.message import Message
from streamact.sinks.metrics import SinkMetrics
from streamact.sinks.sink import Sink
from streamact.sinks.spool.outbox import Outbox
from streamact.sinks.spool.store import Spool, StoredMap

log = logging.getLogger(__name__)


def default_state_dir(service_name: str) -> Path:
    """Return a folder that only this name leads to. Any text will do as a name."""
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", service_name))[-40:].strip("-")
    return user_state_path("streamact") / f"{readable or 'service'}-{_digest(service_name)[:8]}"


class Dispatcher:
    """Starts delivering at once, first what an earlier run left. With no sinks it does nothing."""

    def __init__(
        self,
        sinks: Sequence[SinkSettings],
        state_dir: Path,
        registry: CollectorRegistry | None = None,
    ) -> None:
        self._deliveries: list[Delivery] = []
        self._spool: Spool | None = None
        if not sinks:
            return
        self._spool = Spool(state_dir)
        try:
            self._deliveries = _deliveries(sinks, self._spool)
        except BaseException:
            self._spool.close()
            raise
        if registry is not None:
            registry.register(SinkMetrics(self._deliveries, self._spool))
        now = time.time()
        for delivery in self._deliveries:
            if ended := delivery.outbox.end_abandoned(now):
                log.warning("sink %s: ending %d alerts left open by a crash", delivery.name, ended)
            delivery.start()

    @property
    def waiting(self) -> int:
        """How many deliveries are still to be made, over all sinks."""
        return sum(len(delivery.outbox) for delivery in self._deliveries)

    def submit(self, event: Mapping[str, Any]) -> None:
        """Take an alert's wire map, with `run` and `time`. On return it will survive a kill."""
        if self._spool is None:
            return
        message = Message.of(dict(event))
        with self._spool.transaction():
            for delivery in self._deliveries:
                if dropped := delivery.outbox.add(message):
                    log.error(
                        "sink %s is too far behind: dropped %d events", delivery.name, dropped
                    )
        for delivery in self._deliveries:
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
        for delivery in self._deliveries:
            delivery.finish()
        for delivery in self._deliveries:
            delivery.join(max(deadline - time.monotonic(), 0.0))
            if left := len(delivery.outbox):
                where = self._spool.path
                log.warning("sink %s: %d alert events still wait in %s", delivery.name, left, where)
        self._spool.close()


def _deliveries(sinks: Sequence[SinkSettings], spool: Spool) -> list[Delivery]:
    names = _names(sinks)
    urls = []
    for name, settings in zip(names, sinks, strict=True):
        with _naming(name):
            urls.append(settings.address())
    identities = [
        (settings.kind, _digest(url.geturl() + settings.topic), name)
        for settings, url, name in zip(sinks, urls, names, strict=True)
    ]
    keys = _claim_outboxes(identities, spool)
    deliveries = []
    for name, settings, url, key in zip(names, sinks, urls, keys, strict=True):
        with _naming(name):
            sink = _sink(settings, url, spool.map(f"{key}/memory"))
        deliveries.append(Delivery(name, sink, Outbox(spool, key)))
    return deliveries


def _sink(settings: SinkSettings, url: SplitResult, memory: StoredMap) -> Sink:
    # Imported here so that a service loads only the network libraries that it uses.
    if settings.kind == "alertmanager":
        from streamact.sinks.kinds.alertmanager import Alertmanager

        return Alertmanager(settings, url, memory)
    if settings.kind == "mqtt":
        from streamact.sinks.kinds.mqtt import Mqtt

        return Mqtt(settings, url, memory)
    from streamact.sinks.kinds.webhook import Webhook

    return Webhook(settings, url)


def _names(sinks: Sequence[SinkSettings]) -> list[str]:
    """Call unnamed sinks `webhook`, `webhook-2` and so on."""
    names: list[str] = []
    for settings in sinks:
        name = stem = settings.name or settings.kind
        count = 1
        while name in names:
            count += 1
            name = f"{stem}-{count}"
        names.append(name)
    return names


def _claim_outboxes(identities: Sequence[tuple[str, str, str]], spool: Spool) -> list[str]:
    """Find each (kind, address, name) its outbox from the last run, though the site file changed.

    The address counts first, so that reordering sinks never sends one's alerts to another. The
    name counts next, so that alerts which waited for a mistyped URL follow its correction.
    """
    known = spool.map("sinks")
    unclaimed = {key: json.loads(identity) for key, identity in known.items()}
    claimed: dict[int, str] = {}
    for parts in ((0, 1, 2), (0, 1), (0, 2)):
        for index, identity in enumerate(identities):
            for key, old in list(unclaimed.items()):
                if index not in claimed and all(old[part] == identity[part] for part in parts):
                    claimed[index] = key
                    del unclaimed[key]
    for key, (_, _, name) in unclaimed.items():
        if left := len(spool.map(f"{key}/waiting")):
            log.warning("%d alert events wait for sink %s, which is no longer set up", left, name)
    keys = [claimed.get(index) or secrets.token_hex(4) for index in range(len(identities))]
    with spool.transaction():
        known.update(zip(keys, map(json.dumps, identities), strict=True))
    return keys


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"sink {name}: {refusal}") from None


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()
