"""The live page in Chromium, against a real service that wants a token."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from streamact import Frame, load_site
from streamact.simulation import simulate
from streamact.tools import bundled
from tests.service.scenes import PATIENT
from tests.serving import serving

TOKEN = "only-for-this-test-0123456789"


@pytest.fixture(scope="module")
def service(browser):
    site = bundled.SITE.read_text() + PATIENT
    with serving(
        "--routes", bundled.ROUTES, config=site, env={"STREAMACT_TOKEN": TOKEN}
    ) as service:
        yield service


def visit(page, service, feed):
    page.goto(f"{service.url}/?token={TOKEN}&feed={feed}")


def talk(ids, since, until):
    """People who stand in a ring in the lounge."""
    angles = np.linspace(0, 2 * np.pi, len(ids), endpoint=False)
    ring = [5, 12] + 0.55 * np.column_stack([np.cos(angles), np.sin(angles)])
    return [Frame(t, ids, ring) for t in np.arange(since, until, 0.2).tolist()]


def pointer(page):
    return np.array(re.findall(r"-?[\d.]+", page.locator("#pointer").inner_text()), float)


def clicker(page):
    """Return a function that clicks at a place in metres, found from the pointer's readout."""
    page.evaluate("new Promise(requestAnimationFrame)")
    pixels, metres = np.array([[200, 200], [600, 600]]), []
    for pixel in pixels.tolist():
        page.mouse.move(*pixel)
        metres.append(pointer(page))
    scale = (pixels[1] - pixels[0]) / (metres[1] - metres[0])
    return lambda *place: page.mouse.click(*(pixels[0] + (place - metres[0]) * scale).tolist())


def colours_on_canvas(page):
    return set(
        page.evaluate("""() => {
          const { data } = scene.getContext("2d").getImageData(0, 0, scene.width, scene.height);
          const solid = new Uint32Array(data.buffer).filter((pixel) => pixel >>> 24 === 255);
          return [...new Set(solid)].map((p) => [p & 255, (p >> 8) & 255, (p >> 16) & 255].join());
        }""")
    )


def test_a_meeting_appears_and_ends_and_the_page_outlives_a_restart(page, service):
    visit(page, service, "door")
    expect(page.locator("#notice")).to_contain_text("no frame from “door”")

    service.send(talk([1, 2, 3], 0, 15), feed="door")
    meeting = page.locator("#timeline li", has=page.locator(".label.MEET"))
    expect(meeting).to_have_class("open")
    expect(meeting).to_contain_text("people 1, 2, 3")
    expect(page.locator("#tree .outermost")).to_have_text(re.compile("MEET.*gathered"))
    expect(page.locator("#alerts")).to_have_text("Alert: gathering in lounge")
    page.evaluate("new Promise(requestAnimationFrame)")
    meeting_colour, standing_colour, alert_colour = "162,59,145", "0,114,178", "230,159,0"
    assert {meeting_colour, standing_colour, alert_colour} <= colours_on_canvas(page)

    service.send([Frame(15 + tick / 2) for tick in range(20)], feed="door")
    expect(meeting).to_have_class("ended")
    expect(meeting).to_contain_text(re.compile(r"lasted 1\d s"))
    expect(page.locator("#tree li")).to_have_count(0)
    expect(page.locator("#alerts")).to_be_empty()

    service.send(talk([4, 5], 25, 35), feed="door")
    expect(meeting).to_have_class(["open", "ended"])
    assert page.errors == []
    service.kill()
    expect(page.locator("#notice")).to_contain_text("No connection")
    service.start()
    service.send(talk([6, 7], 0, 10), feed="door")  # a new clock, and event ids used before
    expect(meeting).to_contain_text(["people 6, 7", "ended by a restart", "people 1, 2, 3"])
    expect(meeting).to_have_class(["open", "ended", "ended"])

    # Chromium itself logs each request that fails while there is no service to answer it.
    outage = re.compile(r"Failed to load resource: (net::ERR_|.* status of 503)")
    page.errors[:] = [error for error in page.errors if not outage.match(error)]


def test_what_is_drawn_can_be_pasted_into_the_site_file(page, service, tmp_path):
    visit(page, service, "none")
    expect(page.locator("#status")).to_have_text("waiting")
    toml, hint = page.locator("#editor-toml"), page.locator("#editor-hint")
    page.get_by_text("Draw zone").click()
    click = clicker(page)
    for corner in [(2, 2), (8, 2), (2, 6), (8, 6)]:
        click(*corner)
    expect(hint).to_contain_text("edges cross")
    expect(toml).to_have_value("")
    page.keyboard.press("Backspace")
    click(2, 2)
    page.get_by_label("Name").fill("Lounge")
    expect(hint).to_contain_text("already has a zone")
    name = 'Bay "2" \\ café'
    page.get_by_label("Name").fill(name)
    text = bundled.SITE.read_text() + toml.input_value()

    page.get_by_text("Draw line").click()
    click(10, 10)
    click(15, 8)
    (tmp_path / "site.toml").write_text(text + toml.input_value(), "utf-8")
    site = load_site(tmp_path / "site.toml")
    assert site.zones[-1].name == name
    assert np.allclose(site.zones[-1].polygon, [(2, 2), (8, 2), (2, 6)], atol=0.1)
    assert np.allclose(site.lines[-1].points, [(10, 10), (15, 8)], atol=0.1)


def test_a_selected_person_shows_their_path_and_routes(page, service):
    scene = simulate("lobby")
    id = next(
        id for id, track in scene.tracks().items() if track[0, 0] > 0 and id in scene.route_labels
    )
    track = scene.tracks()[id][:70]
    service.send([Frame(t, [id], [[x, y]]) for t, x, y in track.tolist()], feed="walk")
    visit(page, service, "walk")
    expect(page.locator("#tree button")).to_have_text(str(id))
    clicker(page)(*track[-1, 1:])
    expect(page.locator("#person-id")).to_have_text(str(id))
    expect(page.locator("#person-path .label")).to_have_text(["FFA", "MOVE_TO", "WALK"])
    expect(page.locator("#person-routes .name").first).to_have_text(scene.route_labels[id])
    expect(page.locator("#person-routes .note").first).to_have_text(re.compile(r"^(9\d|100)%"))


def test_ids_and_feed_names_are_shown_as_they_were_sent(page, service):
    ids, feed = ["<b>bold</b>", 2**63 + 1, 2**63 + 2], "<i>east</i> & #2?"
    service.send(talk([1, 2], 0, 5), feed="west")
    service.send(talk(ids, 0, 10), feed=feed)
    visit(page, service, "west")
    expect(page.locator("#tree button")).to_have_text(["1", "2"])
    page.get_by_label("Feed").select_option(feed)
    expect(page.locator("#tree button")).to_have_count(3)
    assert sorted(page.locator("#tree button").all_inner_texts()) == sorted(map(str, ids))
    page.locator("#tree button", has_text="bold").click()
    expect(page.locator("#person-id")).to_have_text(ids[0])
    expect(page.locator("#timeline")).to_contain_text(ids[0])
    expect(page.locator("b, header i")).to_have_count(0)
