"""Puts the service together, in an order that fails early and connects to a feed last."""

import gc
import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import zmq

from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.engine import Engine
from streamact.io.options import ReadOptions
from streamact.io.sockets import Context, bound_endpoint, check_endpoint, open_socket
from streamact.routes.model import RouteModel
from streamact.service.envelope import Sorter
from streamact.service.http.access import Guard
from streamact.service.http.queries import Desk
from streamact.service.http.routes import Web
from streamact.service.http.server import Rationed, http_thread, listen, split_address, url_of
from streamact.service.loop import Loop
from streamact.service.metrics import Metrics
from streamact.service.publisher import SUBSCRIBER_QUEUE, Outlet
from streamact.service.receiver import Inlet
from streamact.service.security import check_exposure, gatekeeper, read_token
from streamact.service.wakeup import Bell
from streamact.service.workers import Engines, LocalWorker, Worker
from streamact.sinks.dispatcher import Dispatcher, default_state_dir

log = logging.getLogger(__name__)

SINK_SECONDS = 2.0


@dataclass(frozen=True)
class Service:
    """A service that is listening. `run` returns after SIGTERM, SIGINT or `stop`."""

    feeds: list[str]
    publish: str
    url: str
    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def open_service(
    site: Site, site_path: Path | None, routes: RouteModel | None, seed: int, reading: ReadOptions
) -> Iterator[Service]:
    settings = site.service
    token = read_token(settings)
    host, port = split_address(settings.http)
    for endpoint in (*settings.feeds, settings.publish):
        check_endpoint(endpoint)
    check_exposure(settings, host, token)
    if settings.workers and not find_spec("ray"):
        raise Refusal("--workers needs Ray: install streamact with its `cluster` extra")
    Engine(routes, site)  # refuses now, not at the first frame, a rule that names no known route
    sorters = {endpoint: Sorter(reading) for endpoint in settings.feeds}

    with ExitStack() as stack:
        bell = stack.enter_context(closing(Bell()))
        desk, metrics = Desk(bell), Metrics()
        stopper = stack.enter_context(_stopper(bell))
        listener = stack.enter_context(listen(host, port))
        context: Context = zmq.Context()
        stack.callback(context.destroy)
        keys = stack.enter_context(gatekeeper(context, settings))
        publisher = open_socket(
            context,
            zmq.PUB,
            settings.publish,
            bind=True,
            keys=keys,
            insecure=settings.insecure,
            sndhwm=SUBSCRIBER_QUEUE,
            maxmsgsize=4096,  # all that a subscriber sends is topics
        )
        dispatcher = Dispatcher(site.sinks, _state_dir(site, site_path), metrics.registry)
        stack.callback(dispatcher.close, SINK_SECONDS)
        outlet = Outlet(publisher, dispatcher.submit)
        web = Web(site, routes, desk, outlet, metrics)
        app = Guard(web.app, token, settings.hosts)
        rationed = Rationed(app, lambda: time.thread_time() + desk.seconds_spent)
        stack.enter_context(http_thread(rationed, listener))
        stack.callback(web.close)

        log.info("loading the compiled engine; the first start compiles it, for up to a minute")
        workers = _workers(stack, site, routes, seed, bell)
        inlets = [
            Inlet(context, endpoint, settings, keys, sorter) for endpoint, sorter in sorters.items()
        ]
        loop = Loop(site, inlets, workers, outlet, metrics, desk, bell)
        gc.freeze()  # or a full collection would walk all of numba, and hold up several frames
        stopper.starting = False
        yield Service(
            [inlet.endpoint for inlet in inlets],
            bound_endpoint(publisher),
            url_of(listener),
            lambda: loop.run(lambda: stopper.asked),
            stopper.stop,
        )


def _state_dir(site: Site, site_path: Path | None) -> Path:
    """A service is known by its site file and feeds, which stay the same from run to run."""
    name = " ".join([*sorted(site.service.feeds), str(site_path.resolve()) if site_path else ""])
    return site.service.state_dir or default_state_dir(name)


def _workers(
    stack: ExitStack, site: Site, routes: RouteModel | None, seed: int, bell: Bell
) -> Sequence[Worker]:
    if not site.service.workers:
        return [LocalWorker(Engines(site, routes, seed))]
    from streamact.service.cluster import ray_workers

    return stack.enter_context(ray_workers(site, routes, seed, bell.ring))


class _Stopper:
    def __init__(self, bell: Bell) -> None:
        self.starting = True
        self.asked = False
        self._bell = bell

    def stop(self, *signal_and_frame: object) -> None:
        self.asked = True
        self._bell.ring()
        if self.starting:  # nothing is open yet, so there is no need to finish compiling
            raise SystemExit(0)


@contextmanager
def _stopper(bell: Bell) -> Iterator[_Stopper]:
    stopper = _Stopper(bell)
    before = {sign: signal.signal(sign, stopper.stop) for sign in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stopper
    finally:
        for sign, handler in before.items():
            signal.signal(sign, handler)
