"""Which feeds are watched, remembered and retired."""

import shutil
from pathlib import Path

import pytest

from streamact.service.feeds import registry
from tests.service.offline import Offline
from tests.service.scenes import RULE, huddle
from tests.serving import check_life_cycles

BLIND = '[[rules]]\nname = "blind"\nsilent_seconds = 8\n'


def blind(service, change="start"):
    return [event["feed"] for event in service.pick(label="blind", change=change)]


def test_a_dead_camera_is_still_watched_after_a_restart_until_it_is_retired(tmp_path):
    first = Offline(BLIND, tmp_path)
    for name in ("Gate", "yard"):
        first.send(huddle(seconds=1), feed=name)
    first.wait(10)
    assert blind(first) == ["Gate", "yard"]

    second = Offline(BLIND, tmp_path)
    second.wait(10)
    assert blind(second) == ["Gate", "yard"]
    second.reload(BLIND + '[service]\nretired = ["gate"]\n')
    second.wait(1)
    assert [e["feed"] for e in second.pick(label="blind", reason="retired")] == ["Gate"]
    assert list(second.registry.feeds) == ["yard"]

    assert list(Offline(BLIND, tmp_path).registry.feeds) == ["yard"]


def test_a_feed_that_no_rule_would_miss_is_not_remembered(tmp_path):
    Offline(RULE, tmp_path).send(huddle(), feed="trial")
    assert not Offline(BLIND, tmp_path).registry.feeds


def test_the_first_version_of_the_known_feeds_still_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("service-v1.json"), tmp_path / "service.json")
    assert list(Offline(BLIND, tmp_path).registry.feeds) == ["gate", "yard"]


@pytest.mark.parametrize("late", [0, 20])
@pytest.mark.parametrize("name", ["Main Gate", " main  gate"])
def test_a_rule_finds_its_feed_however_that_is_spelt(name, late, tmp_path):
    service = Offline(f'{RULE}feed = "main gate"\n{BLIND}feed = "MAIN GATE"\n', tmp_path)
    service.wait(late)
    service.send(huddle(0, 12), feed=name)
    assert list(service.registry.feeds) == [name]
    assert service.pick(label="crowd", feed=name)
    assert len(blind(service)) == len(blind(service, "end")) == bool(late)
    check_life_cycles(service.close())


@pytest.mark.parametrize("part", ["[[rules]]", "[[zones]]"])
def test_a_rule_whose_feed_never_sends_is_pointed_out_with_the_feeds_that_do(part, tmp_path):
    service = Offline(RULE.replace(part, f'{part}\nfeed = "gat"'), tmp_path)
    service.send(huddle(0, 12), feed="gate")
    (notice,) = service.pick(label="never_seen")
    assert notice["feed"] == "gat" and notice["detail"].endswith("frames come as 'gate'")
    service.send(huddle(), feed="gat")
    assert service.pick(label="never_seen", change="end")


def test_a_dead_feed_makes_room_for_a_new_one_and_numbers_on_if_it_returns(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "MAX_FEEDS", 3)
    service = Offline(RULE + "[feeds.named]\n", tmp_path)
    for frame in huddle(0, 2):
        service.send([frame | {"feed": name} for name in "abc"], apart=0.03)
    assert list(service.registry.feeds) == ["named", "a", "b"]
    for name, expected in (("c", "bc"), ("a", "ca")):
        service.wait(10)
        service.send(huddle(20, 2), feed=name)
        assert list(service.registry.feeds) == ["named", *expected]
    check_life_cycles(service.close())
