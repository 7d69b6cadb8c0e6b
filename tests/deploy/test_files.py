"""Each file in deploy/ against its own program's checker."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from streamact.config.site import load_site
from tests.servers import lacking, require

DEPLOY = Path(__file__).parents[2] / "deploy"


def check(program, *arguments):
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def test_prometheus_accepts_its_configuration_and_rules():
    report = check("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert "rules found" in report


def test_every_health_rule_fires_when_it_should_and_only_then():
    cases = DEPLOY / "prometheus/rules.test.yml"
    check("promtool", "test", "rules", cases)
    (group,) = read("prometheus/rules.yml")["groups"]
    assert all(f'alertname="{rule["alert"]}"' in cases.read_text() for rule in group["rules"])


def test_alertmanager_accepts_its_configuration():
    assert "SUCCESS" in check("amtool", "check-config", DEPLOY / "alertmanager/alertmanager.yml")


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "streamact.service"
    text = (DEPLOY / unit.name).read_text()
    # The checker wants the program to exist. It only warns of a misspelt key, hence the search.
    unit.write_text(text.replace("/opt/streamact/bin/streamact", sys.executable))
    assert unit.name not in check("systemd-analyze", "verify", unit)


def test_the_unit_reloads_and_both_deployments_can_read_keys_that_only_their_owner_may(monkeypatch):
    unit = (DEPLOY / "streamact.service").read_text().splitlines()
    assert {"ExecReload=kill -HUP $MAINPID", "LoadCredential=keys:/etc/streamact/keys"} <= set(unit)
    monkeypatch.setenv("DOCKER_HOST", "unix:///dev/null")  # checking needs no engine
    monkeypatch.setenv("STREAMACT_UID", "1234")
    composed = check("docker-compose", "--file", DEPLOY / "compose.yaml", "config")
    assert yaml.safe_load(composed)["services"]["streamact"]["user"] == "1234"


def test_compose_accepts_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")  # checking needs no engine
    if check("docker-compose", "version", "--short").startswith("1."):
        lacking("docker-compose 2 or later")
    assert check("docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--quiet") == ""


def test_the_dockerfile_passes_its_linter_and_copies_only_what_it_is_given():
    text = (DEPLOY / "Dockerfile").read_text()
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", text, re.MULTILINE)
    given = re.findall(r"^!(.+)$", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert " ".join(copied).split() == given
    assert all((DEPLOY.parent / name).exists() for name in given)
    assert check("dockerfile-utils", "lint", DEPLOY / "Dockerfile") == ""


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # which older Grafanas cannot load
def test_grafanas_own_models_know_every_key_of_the_dashboard():
    from grafana_foundation_sdk.cog.encoder import JSONEncoder
    from grafana_foundation_sdk.cog.plugins import register_default_plugins
    from grafana_foundation_sdk.models.dashboard import Dashboard

    register_default_plugins()
    ours = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    theirs = json.loads(JSONEncoder().encode(Dashboard.from_json(ours)))
    assert set(leaves(ours)) - set(leaves(theirs)) == set()


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return [(path, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, part in parts for leaf in leaves(part, (*path, key))]


def test_the_composed_services_find_each_other_and_listen_on_loopback_only():
    services, site = read("compose.yaml")["services"], load_site(DEPLOY / "site/site.toml")
    flags = {
        name: dict(flag.split("=", 1) for flag in services[name]["command"])
        for name in ("prometheus", "alertmanager")
    }
    alertmanager = flags["alertmanager"]["--web.listen-address"]
    prometheus = read("prometheus/prometheus.yml")
    assert prometheus["scrape_configs"][0]["static_configs"] == [{"targets": [site.service.http]}]
    assert prometheus["alerting"]["alertmanagers"][0]["static_configs"] == [
        {"targets": [alertmanager]}
    ]
    assert site.sinks[0].url == f"http://{alertmanager}"

    listening = [alertmanager, flags["prometheus"]["--web.listen-address"], site.service.http]
    assert all(address.startswith("127.0.0.1:") for address in listening)
    assert site.service.publish.startswith("tcp://127.0.0.1:")
    assert flags["alertmanager"]["--cluster.listen-address"] == ""
