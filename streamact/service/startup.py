"""Puts the service together, in an order that fails early and connects to a feed last."""

import gc
import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import zmq

from streamact.analytics.history.writer import HistoryWriter
from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.io.options import ReadOptions
from streamact.io.sockets import Context, bound_endpoint, open_socket
from streamact.routes.model import RouteModel
from streamact.service.engines.workers import Engines, LocalWorker, Worker
from streamact.service.envelope import EnvelopeReader
from streamact.service.feeds.registry import Registry
from streamact.service.http.access import AccessControl
from streamact.service.http.queries import Queries
from streamact.service.http.routes import Api
from streamact.service.http.server import CpuLimit, http_thread, listen, split_address, url_of
from streamact.service.loop import Loop
from streamact.service.metrics import Metrics
from streamact.service.publisher import SUBSCRIBER_QUEUE, Publisher
from streamact.service.receiver import Receiver
from streamact.service.reload import Reloader, checked, for_engines
from streamact.service.security import check_addresses, check_exposure, gatekeeper, read_token
from streamact.service.state_dir import open_state_dir
from streamact.service.wakeup import Wakeup, signal_requests
from streamact.sinks.dispatcher import Dispatcher

log = logging.getLogger(__name__)

SINK_SECONDS, HISTORY_SECONDS = 2.0, 1.0  # for each to finish when the service stops


@dataclass(frozen=True)
class Service:
    """A service that is listening. `run` returns after SIGTERM, SIGINT or `stop`."""

    feeds: list[str]
    publish: str
    url: str
    api: Api
    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def open_service(
    read_site: Callable[[], Site],
    site_path: Path | None,
    routes: RouteModel | None,
    seed: int,
    reading: ReadOptions,
) -> Iterator[Service]:
    """`read_site` is called now, and again on each SIGHUP."""
    site = read_site()
    settings = site.service
    token = read_token(settings)
    check_addresses(settings)
    check_exposure(settings, token)
    if settings.workers and not find_spec("ray"):
        raise Refusal("--workers needs Ray: install streamact with its `cluster` extra")
    view = checked(site, routes)
    readers = {endpoint: EnvelopeReader(reading) for endpoint in settings.feeds}

    with ExitStack() as stack:
        context: Context = zmq.Context()
        stack.callback(context.destroy)
        wakeup = stack.enter_context(closing(Wakeup(context)))
        queries, metrics = Queries(wakeup), Metrics()
        requests = stack.enter_context(signal_requests(wakeup))
        listener = stack.enter_context(listen(*split_address(settings.http)))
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
        state = stack.enter_context(open_state_dir(settings.state_dir, site_path, settings.feeds))
        dispatcher = Dispatcher(site, state.path, metrics.registry, url_of(listener))
        stack.callback(dispatcher.close, SINK_SECONDS)
        run_name = secrets.token_hex(6)
        history = HistoryWriter(state.path, site, run_name)
        stack.callback(history.close, HISTORY_SECONDS)
        publisher = Publisher(socket, run_name, dispatcher.submit, history)
        api = Api(view, queries, publisher, metrics)
        app = CpuLimit(AccessControl(api.app, token, settings.hosts), api.seconds_spent)
        stack.enter_context(http_thread(app, listener))
        stack.callback(api.close)

        log.info("waiting alerts and history are kept in %s", state.path)
        workers = _workers(stack, for_engines(site), routes, seed, wakeup)
        receivers = [Receiver(context, end, settings, keys, readers[end]) for end in readers]
        registry = Registry(for_engines(site), workers, state, time.monotonic())
        reloader = Reloader(read_site, routes, api, dispatcher, history, registry)
        loop = Loop(receivers, registry, publisher, metrics, queries, wakeup)

        def carry_on() -> bool:
            if requests.to_reload:
                requests.to_reload = False
                reloader.reload(time.monotonic())
            return not requests.to_stop

        gc.freeze()  # or a full collection would walk all of numba, and hold up several frames
        requests.starting = False
        yield Service(
            [receiver.endpoint for receiver in receivers],
            bound_endpoint(socket),
            url_of(listener),
            api,
            lambda: loop.run(carry_on),
            requests.stop,
        )


def _workers(
    stack: ExitStack, site: Site, routes: RouteModel | None, seed: int, wakeup: Wakeup
) -> Sequence[Worker]:
    if not site.service.workers:
        return [LocalWorker(Engines(site, routes, seed))]
    from streamact.service.engines.cluster import ray_workers

    return stack.enter_context(ray_workers(site, routes, seed, wakeup.set))
