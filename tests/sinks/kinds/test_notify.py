"""Messages for people, through Apprise's own plugins to receivers on this machine."""

import json
import re
import socketserver
import threading
import unicodedata
from email import message_from_bytes, policy
from urllib.parse import parse_qs

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from streamact.core.errors import Refusal
from streamact.sinks.kinds.notify import as_text
from tests.receiver import Receiver
from tests.servers import eventually
from tests.sinks.alerts import Alerts

HOSTILE = "@everyone <!channel> <@123> <at>Boss</at> [a](http://x) **b** _c_ `d` :fire:\nBcc: x"
JULY_NOON = 1_782_907_200.0  # 12:00 UTC on 1 July 2026


def notify(url, **more):
    return {"kind": "notify", "url": url, **more}


def as_json(receiver):
    return notify(f"json://127.0.0.1:{receiver.port}/")


def hostile_alert():
    return Alerts(feed=HOSTILE).start(HOSTILE, detail=HOSTILE)


def test_a_message_has_the_rule_the_local_time_and_a_link(dispatch):
    alerts = Alerts(feed="east & west")
    alerts.event_log.t = JULY_NOON
    detail = "4 people gathered in lounge for 12 s"
    start = alerts.start("after_hours", detail=detail, severity="critical")
    with Receiver() as receiver:
        site = {"timezone": "Europe/Berlin", "page_url": "https://example.org/cams"}
        dispatcher = dispatch(as_json(receiver), **site)
        dispatcher.submit_all([start, alerts.update(start, p=0.5), alerts.end(start)])
        dispatcher.close(30)
    first, last = receiver.bodies()
    assert (first["title"], last["title"]) == ("Critical: after_hours", "Over: after_hours")
    assert first["message"].splitlines() == [
        detail,
        "Rule after_hours, feed east & west, at 14:00:00 CEST on Wed 1 Jul 2026",
        "https://example.org/cams/#run=run1&feed=east%20%26%20west&id=x1",
    ]


def test_an_instant_alert_is_told_once_and_a_clock_from_zero_gives_the_wall_time(dispatch, alerts):
    start, end = (event | {"time": JULY_NOON} for event in alerts.whole("door"))
    with Receiver() as receiver:
        dispatcher = dispatch(as_json(receiver), timezone="UTC")
        dispatcher.submit_all([start, end | {"until": end["since"]}])
        dispatcher.close(30)
    (only,) = receiver.bodies()
    assert "12:00:00 UTC" in only["message"] and "http://127.0.0.1:8765/#run=" in only["message"]


def test_it_waits_through_an_outage_and_a_restart(dispatch, alerts, caplog):
    with Receiver(lambda request: (503, {}, "back soon")) as receiver:
        dispatcher = dispatch(as_json(receiver))
        dispatcher.submit_all(alerts.whole())
        eventually(lambda: re.search("HTTP 503.*back soon", caplog.text))
        dispatcher.close(30)
        receiver.answer = lambda request: 200
        dispatch(as_json(receiver)).close(30)
    assert [body["title"] for body in receiver.bodies()] == [
        "Warning: gathering",
        "Over: gathering",
    ]


def test_a_url_that_apprise_cannot_use_is_refused_unquoted(dispatch, root_log):
    with pytest.raises(Refusal, match="sink notify: Apprise cannot use this url") as refusal:
        dispatch(notify("nothing://hunter2"))
    assert "hunter2" not in str(refusal.value) + root_log.getvalue()


@pytest.mark.parametrize("options", ["", "?format=markdown"])
@pytest.mark.parametrize("service", ["slack", "discord", "teams", "ntfy"])
def test_no_mention_or_markup_reaches_a_chat(dispatch, monkeypatch, request, service, options):
    authority = request.getfixturevalue("strict_authority")
    tls = authority.server if service == "teams" else None
    with Receiver(lambda request: (200, {}, "ok"), tls=tls) as receiver:
        monkeypatch.setattr(NotifySlack, "webhook_url", receiver.url)
        monkeypatch.setattr(NotifyDiscord, "notify_url", receiver.url)
        url = {
            "slack": "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
            "discord": f"discord://{'1' * 24}/{'t' * 64}",
            "teams": f"workflows://127.0.0.1:{receiver.port}/workflow/signature",
            "ntfy": f"ntfy://127.0.0.1:{receiver.port}/topic",
        }[service]
        dispatcher = dispatch(notify(url + options, ca_file=tls and authority.file))
        dispatcher.submit(hostile_alert())
        dispatcher.close(30)
    (body,) = receiver.bodies()
    sent = json.dumps(body, ensure_ascii=False)
    assert "everyone" in sent and "127.0.0.1:8765/#run=run1" in sent
    assert not re.search(r'@everyone|<[!@]|<at>|\[a\\*\]|\*b|_c_[ \\]|`d|:fire|"mention"', sent)


def test_an_e_mail_is_plain_text_with_no_header_of_a_users(dispatch):
    mails = []

    class Smtp(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 here\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(iter(self.rfile.readline, b".\r\n"))
                    mails.append(message_from_bytes(text, policy=policy.default))
                self.wfile.write(b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        people = "from=site@example.org&to=desk@example.org"
        dispatcher = dispatch(notify(f"mailto://127.0.0.1:{server.server_address[1]}?{people}"))
        dispatcher.submit(hostile_alert())
        dispatcher.close(30)
    (mail,) = mails
    assert mail.get_content_type() == "text/plain" and mail["bcc"] is None
    assert mail["subject"].endswith("Bcc: x")
    assert parse_qs(mail.get_content().split()[-1].partition("#")[2])["feed"] == [HOSTILE]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"@<>[]()*_`~|\\#-:/! a1é", "http://x.org", "__"])).map("".join))
def test_any_text_stays_legible_and_is_no_markup(text):
    safe = as_text(text)
    assert unicodedata.normalize("NFKC", safe) == text.strip()
    (line,) = MarkdownIt().enable("strikethrough").parseInline(f"Rule {safe}, feed {safe}")
    assert {token.type for token in line.children} == {"text"}
