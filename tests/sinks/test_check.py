"""`streamact check`"""

import pytest
from click.testing import CliRunner

from streamact.cli import main
from tests.receiver import Receiver
from tests.servers import eventually, free_port
from tests.sinks.alerts import listening

RULE = '[[rules]]\nname = "crowd"\nmin_people = 3\n'


@pytest.fixture
def check(tmp_path):
    def check(text, *options):
        (tmp_path / "site.toml").write_text(text)
        return CliRunner().invoke(main, ["check", str(tmp_path / "site.toml"), *options])

    return check


def sink(kind, url):
    return f'[[sinks]]\nkind = "{kind}"\nurl = "{url}"\n'


def test_each_sink_is_sent_a_test_only_when_asked(check, mosquitto, alertmanager):
    with Receiver() as hook, Receiver() as chat, listening(mosquitto) as heard:
        site = RULE + sink("webhook", hook.url) + sink("notify", f"json://127.0.0.1:{chat.port}")
        site += sink("mqtt", mosquitto.url) + sink("alertmanager", alertmanager.url)
        done = check(site)
        assert done.exit_code == 0 and "rules: 1, sinks: 4" in done.output
        assert not (hook.attempts or chat.attempts or heard)

        done = check(sink("webhook", f"http://127.0.0.1:{free_port()}") + site, "--send")
        assert done.exit_code == 1 and "sink webhook: Connection refused" in done.output
        assert done.output.count("took a test alert") == 4
        eventually(lambda: len(heard) >= 2 and alertmanager.notified("firing"))
    assert [event["change"] for event in hook.bodies()] == ["start", "end"]
    assert ["This is a test" in body["message"] for body in chat.bodies()] == [True]
    assert {topic for topic, _ in heard} == {"streamact/alerts/test/streamact-test"}


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        (RULE + 'zone = "yard"', "not defined"),
        ('[[rules]]\nname = "a"\nroute = "exit"', "route"),
        (sink("notify", "nothing://x"), "Apprise cannot use"),
        ('[[plans]]\nimage = "absent.png"\nbounds = [0, 0, 1, 1]', "absent.png does not exist"),
        ('[[plans]]\nimage = "plan.png"', "needs bounds"),
        ('[[plans]]\nimage = "plan.png"\nbounds = [0, 0, 0, 1]', "no area"),
        ('[service]\nfeeds = ["127.0.0.1:5555"]', "is not an endpoint"),
        ('[service]\nhttp = "localhost"', "must be HOST:PORT"),
        ('page_url = "https://example.org/?token=abc"', "may have no token"),
    ],
)
def test_a_mistake_is_named(check, tmp_path, site, cause):
    (tmp_path / "plan.png").touch()
    done = check(site)
    assert done.exit_code == 1 and cause in done.output


def test_a_missing_secret_fails_only_a_sending(check):
    site = '[[sinks]]\nkind = "notify"\nurl = { env = "NO_SUCH_SECRET" }'
    assert check(site).exit_code == 0 and "`serve` will need it" in check(site).output
    assert check(site, "--send").exit_code == 1
