"""Reads the site file again, while the service runs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from streamact.analytics.history.writer import HistoryWriter
from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.engine import Engine
from streamact.io.log import printable
from streamact.routes.model import RouteModel
from streamact.service.feeds.registry import Registry
from streamact.service.http.routes import Api
from streamact.service.http.site import SiteView
from streamact.sinks.dispatcher import Dispatcher

log = logging.getLogger(__name__)

_RELOADED = ("retired", "history_days", "history_megabytes")  # of the keys under [service]


def checked(site: Site, routes: RouteModel | None, number: int = 1) -> SiteView:
    """Refuse now, and not at the first frame, a site that an engine or the page cannot use."""
    Engine(routes, site)
    return SiteView(site, routes, number)


def for_engines(site: Site) -> Site:
    """Sinks may hold secrets, and an engine may run on another machine."""
    return site.model_copy(update={"sinks": ()})


@dataclass
class Reloader:
    read_site: Callable[[], Site]
    routes: RouteModel | None
    api: Api
    dispatcher: Dispatcher
    history: HistoryWriter
    registry: Registry

    def reload(self, now: float) -> None:
        """Change everything, or else nothing."""
        running = self.api.view.site.service
        try:
            read = self.read_site()
            taken = running.model_copy(
                update={key: getattr(read.service, key) for key in _RELOADED}
            )
            site = read.model_copy(update={"service": taken})
            view = checked(site, self.routes, self.api.view.number + 1)
            self.dispatcher.reload(site)
        except (Refusal, OSError) as error:
            log.error(
                "the site file was not reloaded, and nothing changed: %s", printable(str(error))
            )
            return
        self.api.view = view
        self.history.reload(site)
        self.registry.reload(for_engines(site), now)
        log.info("reloaded the site file")
        if waiting := [key for key, value in read.service if value != getattr(taken, key)]:
            log.warning("under [service], %s will change only with a restart", ", ".join(waiting))
