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
from streamact.service.envelope import EnvelopeReader
from streamact.service.http.access import AccessControl
from streamact.service.http.queries import Queries
from streamact.service.http.routes import Api
from streamact.service.http.server import CpuLimit, http_thread, listen, split_address, url_of
from streamact.service.loop import Loop
from streamact.service.metrics import Metrics
from streamact.service.publisher import SUBSCRIBER_QUEUE, Publisher
from streamact.service.receiver import Receiver
from streamact.service.security import check_exposure, gatekeeper, read_token
from streamact.service.wakeup import Wakeup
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
    readers = {endpoint: EnvelopeReader(reading) for endpoint in settings.feeds}

    with ExitStack() as stack:
        context: Context = zmq.Context()
        stack.callback(context.destroy)
        wakeup = stack.enter_context(closing(Wakeup(context)))
        queries, metrics = Queries(wakeup), Metrics()
        stopper = stack.enter_context(_stopper(wakeup))
        listener = stack.enter_context(listen(host, port))
        keys = stack.enter_context(gatekeeper(context, settings))
        socket = open_socket(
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
        publisher = Publisher(socket, dispatcher.submit)
        api = Api(site, routes, queries, publisher, metrics)
        app = AccessControl(api.app, token, settings.hosts)
        limited = CpuLimit(app, lambda: time.thread_time() + queries.engine_seconds)
        stack.enter_context(http_thread(limited, listener))
        stack.callback(api.close)

        log.info("loading the compiled engine; the first start compiles it, for up to a minute")
        workers = _workers(stack, site, routes, seed, wakeup)
        receivers = [
            Receiver(context, endpoint, settings, keys, reader)
            for endpoint, reader in readers.items()
        ]
        loop = Loop(site, receivers, workers, publisher, metrics, queries, wakeup)
        gc.freeze()  # or a full collection would walk all of numba, and hold up several frames
        stopper.starting = False
        yield Service(
            [receiver.endpoint for receiver in receivers],
            bound_endpoint(socket),
            url_of(listener),
            lambda: loop.run(lambda: stopper.asked),
            stopper.stop,
        )


def _state_dir(site: Site, site_path: Path | None) -> Path:
    """A service is known by its site file and feeds, which stay the same from run to run."""
    name = " ".join([*sorted(site.service.feeds), str(site_path.resolve()) if site_path else ""])
    return site.service.state_dir or default_state_dir(name)


def _workers(
    stack: ExitStack, site: Site, routes: RouteModel | None, seed: int, wakeup: Wakeup
) -> Sequence[Worker]:
    if not site.service.workers:
        return [LocalWorker(Engines(site, routes, seed))]
    from streamact.service.cluster import ray_workers

    return stack.enter_context(ray_workers(site, routes, seed, wakeup.set))


class _Stopper:
    def __init__(self, wakeup: Wakeup) -> None:
        self.starting = True
        self.asked = False
        self._wakeup = wakeup

    def stop(self, *signal_and_frame: object) -> None:
        self.asked = True
        self._wakeup.set()
        if self.starting:  # nothing is open yet, so there is no need to finish compiling
            raise SystemExit(0)


@contextmanager
def _stopper(wakeup: Wakeup) -> Iterator[_Stopper]:
    stopper = _Stopper(wakeup)
    before = {sign: signal.signal(sign, stopper.stop) for sign in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stopper
    finally:
        for sign, handler in before.items():
            signal.signal(sign, handler)
