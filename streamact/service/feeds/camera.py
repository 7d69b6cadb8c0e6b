"""The frames that arrive under one name. A feed has one camera, and a scene has several."""

import math
from collections.abc import Hashable

from streamact.config.feeds import settings_for
from streamact.config.site import Site
from streamact.core.message import SECONDS
from streamact.service.envelope import Envelope
from streamact.service.feeds.senders import Arrival, Senders
from streamact.service.overload.backlog import Backlog, Lane, QueuedFrame, Quota


class Camera:
    def __init__(self, name: str, site: Site, backlog: Backlog, now: float) -> None:
        self.name = name
        self.senders = Senders()
        self.lane = Lane()
        self.frames = self.lost = 0  # that arrived, and that never did
        self.heard_at = now
        self._backlog = backlog
        self._seq: int | None = None
        self.reload(site)

    def reload(self, site: Site) -> None:
        self._per_second = SECONDS[settings_for(site.feeds, self.name).time_unit]
        self._silence_seconds = site.engine.silence_seconds

    def receive(self, envelope: Envelope, connection: Hashable, quota: Quota, now: float) -> None:
        self.frames += 1
        self.heard_at = now
        t = envelope.header.t / self._per_second if math.isfinite(envelope.header.t) else 0.0
        self._queue(self.senders.admit(Arrival(envelope, t, connection, quota), now), now)

    def release(self, now: float) -> None:
        """Queue the frames that were held until it was clear whose they are."""
        self._queue(self.senders.release(now), now)

    def status(self, now: float) -> str:
        if now - self.heard_at >= max(self._silence_seconds, self.senders.patience):
            return "silent"
        return "live" if self.frames else "waiting"

    def _queue(self, arrivals: list[Arrival], now: float) -> None:
        for envelope, t, _, quota in arrivals:
            seq, before = envelope.header.seq, self._seq
            # A step back is a tracker that has restarted.
            lost = 0 if seq is None or before is None else max(seq - before - 1, 0)
            self._seq, self.lost = seq, self.lost + lost
            frame = QueuedFrame(envelope.content, t, now, envelope.size, quota, self.lane)
            self._backlog.add(frame, after_loss=lost > 0)
