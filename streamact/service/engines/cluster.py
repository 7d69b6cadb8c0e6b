"""Engines in Ray actors. Placing and restarting them is Ray's job."""

import os
import secrets
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest import mock

from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.routes.model import RouteModel
from streamact.service.engines.tasks import Result, Task
from streamact.service.engines.workers import Engines


class RayWorker:
    batch_bytes = 2 << 20  # a call costs about a millisecond, so a backlog goes in large parts
    is_remote = True

    def __init__(self, actor: Any, wake: Callable[[], None]) -> None:
        self._actor = actor
        self._wake = wake
        self._tasks: list[Task] = []
        self._call: Future[list[Result]] | None = None

    @property
    def free(self) -> bool:
        return self._call is None

    def submit(self, tasks: list[Task]) -> None:
        # A batch is never run twice: it may be what killed the actor. An empty one is retried,
        # which is how to wait for a restart while frames gather in their backlogs.
        run = self._actor.run if tasks else self._actor.run.options(max_task_retries=-1)
        call: Future[list[Result]] = run.remote(tasks).future()
        call.add_done_callback(lambda _: self._wake())
        self._tasks, self._call = tasks, call

    def collect(self) -> list[Result]:
        if self._call is None or not self._call.done():
            return []
        call, tasks, self._call = self._call, self._tasks, None
        if (error := call.exception()) is None:
            return call.result()
        if not tasks:
            raise Refusal(f"Ray cannot restart a worker: {error}")
        self.submit([])
        return [Result(t.feed, failure=str(error), unfinished=len(t.messages)) for t in tasks]


@contextmanager
def ray_workers(
    site: Site, routes: RouteModel | None, seed: int, wake: Callable[[], None]
) -> Iterator[list[RayWorker]]:
    """Start the actors, on the cluster that RAY_ADDRESS names or else on a private one."""
    count = site.service.workers
    with _ray(count) as ray:
        if (cores := ray.cluster_resources().get("CPU", 0)) < count:
            raise Refusal(f"{count} workers need as many CPUs, and the cluster has {cores:g}")
        # Each reserves half a core, so that the nodes that are left have room for a lost one's.
        remote = ray.remote(num_cpus=0.5, max_restarts=-1, scheduling_strategy="SPREAD")(Engines)
        actors = [remote.remote(site, routes, seed) for _ in range(count)]
        try:
            ray.get([actor.run.remote([]) for actor in actors])
        except ray.exceptions.RayError as error:
            raise Refusal(f"Ray could not start a worker: {error}") from error
        yield [RayWorker(actor, wake) for actor in actors]


@contextmanager
def _ray(cores: int) -> Iterator[Any]:
    address = os.environ.get("RAY_ADDRESS") or "local"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with private_nodes() if address == "local" else nullcontext(dict[str, Any]()) as options:
        import ray

        sized = options and options | {"num_cpus": cores}
        try:
            ray.init(address, log_to_driver=False, configure_logging=False, **sized)
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit with events still open
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def private_nodes() -> Iterator[dict[str, Any]]:
    """Yield the options for nodes that talk to no other machine. Enter it before importing Ray."""
    # Despite its name, this is what keeps Ray on loopback.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    # Whoever can reach a Ray port can run code, and that includes this machine's other users.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))

    # With the dashboard and usage statistics both off, Ray still starts its dashboard process, and
    # that asks the metadata addresses of three clouds where it is running. No option stops it and
    # actors do not need it, so it is not started. If Ray renames the method, this fails loudly.
    def no_dashboard(node: Any, **options: Any) -> None:
        node._webui_url = ""

    with mock.patch("ray._private.node.Node.start_api_server", no_dashboard):
        yield {
            "num_gpus": 0,
            "resources": {"TPU": 0},  # or finding one would also lead to a metadata address
            "object_store_memory": 256 << 20,
            "include_dashboard": False,
        }
