"""The history, clips and their links, and what the page says when the service goes."""

import re
import signal
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from streamact import Frame
from tests.servers import eventually
from tests.serving import STREAMACT
from tests.view.pages import enter, nobody, talk, times

TOKYO = ZoneInfo("Asia/Tokyo")


def test_an_ended_alert_has_its_time_place_people_clip_and_link(page, service):
    pairs = zip(talk([1, 2, 3], 0, 20), times(0, 20), strict=True)
    drifting = [Frame(t, frame.ids, frame.xy + [0.05 * t, 0]) for frame, t in pairs]  # noqa: RUF005
    service.send(drifting + nobody(20, 35), feed="past")
    page.visit("none", "&source=past")
    row = page("#history li")
    expect(row).to_have_class("ended")
    (entry,) = service.get("/history?feed=past&type=alert").json()["events"]
    clock = f"{datetime.fromtimestamp(entry['began'], TOKYO):%H:%M:%S}"
    expect(row).to_contain_text(f"gathering in lounge{clock}")
    expect(row).to_contain_text(re.compile(r"lasted \d\d s · people 1, 2, 3 .*x\s\d.\d,\sy\s12.0"))

    row.click()
    expect(page("#feed")).to_have_text("past")
    page.get_by_role("button", name="Pause").click()
    slider, places = page.get_by_label("Time in the clip"), []
    for seconds, words in [("-4", "4.0 s before"), ("6", "6.0 s after")]:
        slider.fill(seconds)
        expect(page("#clip-clock")).to_have_text(words)
        page.next_frame()
        places.append(page.caption("1"))
    assert abs((places[1] - places[0])[0] / page.ground()[0] - 0.5) < 0.1  # metres in 10 s
    page.get_by_role("button", name="Play").click()
    eventually(lambda: float(slider.input_value()) > 6)

    page.get_by_text("Back to live").click()
    expect(page("#player")).to_be_hidden()
    page.goto("about:blank")
    page.goto(f"{service.url}/#run={entry['run']}&feed=past&id={entry['id']}")  # as in a message
    expect(page("#clip-title")).to_have_text(f"{clock} · gathering in lounge")
    page.caption("3")
    page.goto(f"{service.url}/#run=gone&feed=past&id=x1")
    expect(page("#clip-note")).to_contain_text("not in the history")


def test_the_history_has_pages_and_filters_that_outlive_a_reload(page, service):
    service.send([frame for id in range(70) for frame in enter(id, 2 * id)], feed="busy")
    page.visit("busy", "&source=busy")
    rows = page("#history li")
    expect(rows.first).to_contain_text("person 69")
    expect(rows).to_have_count(50)
    page.get_by_text("Older").click()
    expect(page("#history-summary")).to_have_text("51 to 70")
    expect(rows.last).to_contain_text("person 0")

    page("#filter-box summary").click()
    for field, value, matches in [
        ("severity", "warning", 0),
        ("severity", "critical", 50),
        ("label", "gathering", 0),
        ("label", "entry", 50),
    ]:
        page(f"[name={field}]").select_option(value)
        expect(rows).to_have_count(matches)
    for minutes, matches in [(30, 0), (-30, 50)]:  # in the site's time zone, not the browser's
        since = datetime.now(TOKYO) + timedelta(minutes=minutes)
        page("[name=since]").fill(f"{since:%Y-%m-%dT%H:%M}")
        expect(rows).to_have_count(matches)
    page.reload()
    expect(page("#filter-summary")).to_contain_text("alerts · busy · entry · critical · since")
    expect(rows).to_have_count(50)


def test_an_outage_lasts_as_long_as_it_did(page, service):
    clocks = {"stopped": lambda: 0, "unix": time.time}
    for feed, clock in clocks.items():
        service.send([Frame(clock())], feed=feed)
    page.visit("unix", "&severity=info")
    expect(page("#feeds button", has_text="unix")).to_contain_text("silent")
    for feed, clock in clocks.items():
        link = page("#history .open a", has_text=feed).get_attribute("href")
        service.send([Frame(clock() + 0.1)], feed=feed)
        expect(page(f"#history [href='{link}']")).to_contain_text(re.compile(r"lasted [1-9]\d* s"))


def test_the_page_and_its_history_outlive_a_crash(page, service):
    service.send(talk([1, 2, 3], 0, 15), feed="crash")
    page.visit("crash", "&source=crash")
    rows = page("#history li")
    expect(rows).to_have_class("open")
    service.kill()
    expect(page("#notice")).to_contain_text("No connection")
    service.start()
    service.send(talk([4, 5, 6], 0, 15), feed="crash")  # with a new clock, and the same event ids
    expect(rows).to_contain_text(
        ["people 4, 5, 6", "until the service was restarted · people 1, 2, 3"]
    )
    expect(page("#tree button")).to_have_text(["4", "5", "6"])
    service.send(nobody(15, 30), feed="crash")


def test_the_end_of_the_demo_is_no_crash(page):
    command = [*STREAMACT, "demo", "--speed", "20"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            page.goto(re.search(r"http://\S+", demo.stdout.readline())[0])
            expect(page("#plans img")).to_have_count(1)
            demo.communicate(timeout=120)
        finally:
            demo.send_signal(signal.SIGKILL)
    page.wait_for_event("requestfailed")
    expect(page("#status")).to_have_text("finished")
    expect(page("#notice")).to_contain_text("recording has ended")
