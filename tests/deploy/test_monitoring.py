"""The dashboard and the health rules against what a real Prometheus scrapes from `serve`."""

import json
import re
from pathlib import Path

import yaml

from tests.receiver import Receiver
from tests.servers import eventually, prometheus, require
from tests.service.scenes import PATIENT
from tests.serving import serving

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus/rules.yml"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
SITE = """
[[zones]]
name = "bay"
polygon = [[2, -2], [5, -2], [5, 2], [2, 2]]

[[lines]]
name = "door"
points = [[3, -2], [3, 2]]

[[rules]]
name = "crowd"
min_people = 2
cooldown_seconds = 600

[[sinks]]
kind = "webhook"
url = "{url}"
"""


def as_grafana_sends(expression):
    return re.sub(r"\$(instance|feed)", ".+", expression).replace("$__rate_interval", "1m")


def eventful_feed():
    """A pair that comes twice, with a new id, a jump, a row that is no number and some noise."""
    for tick in range(100):
        x = 0.25 * tick + (50 if tick > 90 else 0)
        ids = [] if 30 < tick < 60 else [1, 2 if tick < 80 else 4, 3]
        place = {"x": [x, x, float("nan")], "y": [0.0, 0.6, 0.0]} if ids else {"x": [], "y": []}
        yield {"t": tick / 5, "ids": ids, **place}
    yield b"noise"


def test_every_query_runs_and_every_metric_and_label_in_it_exists(tmp_path):
    require("prometheus")
    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    with (
        Receiver() as receiver,
        serving(config=PATIENT + SITE.format(url=receiver.url)) as service,
        prometheus(tmp_path, service.address, [RULES]) as server,
    ):
        service.send(eventful_feed())
        eventually(lambda: server.query("count_over_time(streamact_frames_rejected_total[1m]) > 2"))
        scraped = {series["metric"]["__name__"] for series in server.query('{job="streamact"}')}
        queries = [entry["expr"] for entry in targets + group["rules"]]
        queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
        named = set(re.findall(r"\b(?:streamact|process)_\w+", " ".join(queries)))
        assert named - scraped == set()

        for target in targets:
            results = server.query(as_grafana_sends(target["expr"]))
            legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
            assert results and all(legend <= set(r["metric"]) for r in results), target["expr"]

        (loaded,) = server.get("/api/v1/rules").json()["data"]["groups"]
        assert [rule["health"] for rule in loaded["rules"]] == ["ok"] * len(group["rules"])
        assert server.query('ALERTS{alertstate="firing"}') == []
