"""Real servers for tests, each a new process on a free loopback port.

To use a fixture, import it into the `conftest.py` beside the test.
"""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml

from tests.receiver import Receiver

OFF_THE_PATH = ["/usr/sbin", "/usr/local/sbin", "/usr/libexec/docker/cli-plugins"]


def require(*names):
    """Return a program's path, under any of its names."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *OFF_THE_PATH])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return lacking(names[0])


def lacking(program):
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed, and under CI nothing is skipped")
    pytest.skip(f"{program} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, patience=60.0):
    """Return `check()` once it is true. The patience only keeps a failure from hanging."""
    deadline = time.monotonic() + patience
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


class Server:
    """Can be stopped and started again on the same port, to make an outage."""

    scheme = "http"

    def __init__(self, folder):
        self.folder = folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.host, self.port = "127.0.0.1", free_port()
        self.address = f"{self.host}:{self.port}"
        self.url = f"{self.scheme}://{self.address}"
        self.command = []
        self._process = None

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self._process = subprocess.Popen(self.command, stdout=output, stderr=output)

        def ready():
            assert self._process.poll() is None, log.read_text()
            with suppress(OSError, httpx.TransportError):
                return self._is_ready()

        try:
            eventually(ready)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def get(self, path, **params):
        # Plain HTTP needs no certificates, and loading them costs more than the request.
        return httpx.get(self.url + path, params=params, verify=False, trust_env=False, timeout=30)

    def _is_ready(self):
        return self.get("/-/ready").is_success

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


class Mosquitto(Server):
    scheme = "mqtt"

    def __init__(self, folder, config="allow_anonymous true"):
        super().__init__(folder)
        file = folder / "mosquitto.conf"
        # Started by root it would become another user, who cannot read the test's folder.
        file.write_text(f"user {getpass.getuser()}\nlistener {self.port} {self.host}\n{config}\n")
        self.command = [require("mosquitto"), "-c", file]

    def _is_ready(self):
        socket.create_connection((self.host, self.port)).close()
        return True


class Alertmanager(Server):
    """Notifies `receiver`, a `Receiver`, of firing and resolved alerts."""

    def __init__(self, folder, receiver, group_wait="1s", group_interval="200ms"):
        super().__init__(folder)
        self.receiver = receiver
        timers = {"group_wait": group_wait, "group_interval": group_interval}
        config = {
            "route": {"receiver": "test", "group_by": ["alertname"], **timers},
            "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}],
        }
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
        self.command = [
            require("prometheus-alertmanager", "alertmanager"),
            f"--config.file={folder / 'alertmanager.yml'}",
            f"--storage.path={folder / 'data'}",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]

    def active(self):
        return self.get("/api/v2/alerts").json()

    def notified(self, status):
        """Return the alerts that the receiver has heard of as `firing` or `resolved`, once each."""
        alerts = (alert for body in self.receiver.bodies() for alert in body["alerts"])
        return list({a["fingerprint"]: a for a in alerts if a["status"] == status}.values())


class Prometheus(Server):
    def __init__(self, folder, config):
        super().__init__(folder)
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.command = [
            require("prometheus"),
            f"--config.file={folder / 'prometheus.yml'}",
            "--scrape.discovery-reload-interval=100ms",  # or the first scrape waits five seconds
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={self.address}",
        ]

    def query(self, expression):
        answer = self.get("/api/v1/query", query=expression).json()
        assert answer["status"] == "success", (expression, answer)
        return answer["data"]["result"]


class Firefox(Server):
    """A headless Firefox behind geckodriver. It can look up no name, and so calls no one."""

    def __init__(self, folder):
        super().__init__(folder)
        self.command = [require("geckodriver"), f"--port={self.port}", "--websocket-port=0"]
        self._binary = require("firefox")

    def __enter__(self):
        prefs = {"network.dns.disabled": True, "network.proxy.type": 0}
        options = {"binary": self._binary, "args": ["-headless"], "prefs": prefs}
        wanted = {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}
        self.start()
        try:
            self._session = f"/session/{self._ask('POST', '/session', wanted)['sessionId']}"
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *error):
        try:
            self._ask("DELETE", self._session, None)
        finally:
            self.stop()

    def open(self, url):
        self._ask("POST", f"{self._session}/url", {"url": url})

    def run(self, script):
        return self._ask("POST", f"{self._session}/execute/sync", {"script": script, "args": []})

    def _ask(self, method, path, body):
        options = {"verify": False, "trust_env": False, "timeout": 120}
        answer = httpx.request(method, self.url + path, json=body, **options)
        assert answer.is_success, answer.text
        return answer.json()["value"]

    def _is_ready(self):
        return self.get("/status").is_success


@contextmanager
def prometheus(folder, target, rule_files=()):
    """Run a Prometheus that scrapes `target`, a `HOST:PORT`, as the job `streamact`."""
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(file) for file in rule_files],
        "scrape_configs": [{"job_name": "streamact", "static_configs": [{"targets": [target]}]}],
    }
    with Prometheus(folder, config) as server:
        yield server


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def alertmanager(tmp_path):
    with Receiver() as receiver, Alertmanager(tmp_path / "alertmanager", receiver) as server:
        yield server
