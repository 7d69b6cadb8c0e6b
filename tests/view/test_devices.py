"""With a mouse, a finger, a keyboard or a screen reader, and in Firefox."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from streamact.config.site import Site
from tests.servers import Firefox, eventually, lacking
from tests.view.pages import TOKEN, enter, nobody, stand, talk

PAIR = {1: (12, 6), 2: (20, 6)}


def drawn(page):
    return Site(**tomllib.loads(page("#editor-toml").input_value()))


def test_what_is_drawn_can_be_pasted_and_the_view_then_follows_the_scene_again(page, service):
    service.send(stand(PAIR, 0, 1), feed="draw")
    page.visit("draw")
    hint = page("#editor-hint")
    page.get_by_text("Draw zone").click()
    scale, pixel = page.ground()
    for corner in [(2, 2), (8, 2), (2, 6), (8, 6)]:
        page.mouse.click(*pixel(*corner))
    expect(hint).to_contain_text("edges cross")
    expect(page("#editor-toml")).to_have_value("")
    page.keyboard.press("Backspace")
    page.mouse.click(*pixel(2, 2))
    page("#editor-name").fill("Lounge")
    expect(hint).to_contain_text("already has a zone")
    page("#editor-name").fill(name := 'Bay "2" \\ café')
    (zone,) = drawn(page).zones
    assert zone.name == name and np.allclose(zone.polygon, [(2, 2), (8, 2), (2, 6)], atol=0.1)

    page.get_by_text("Draw line").click()
    page.mouse.click(*pixel(10, 10))
    page.mouse.click(*pixel(15, 8))
    assert np.allclose(drawn(page).lines[0].points, [(10, 10), (15, 8)], atol=0.1)
    service.send(stand(PAIR | {3: (50, 6)}, 1, 2), feed="draw")
    eventually(lambda: page.ground()[0] < 0.6 * scale)


def test_fingers_select_draw_pan_and_pinch(phone, service):
    service.send(stand(PAIR, 0, 1), feed="touch")
    phone.visit("touch")
    phone.caption("2")
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    scale, pixel = phone.ground()
    phone.touchscreen.tap(*pixel(20, 6.5))
    expect(phone("#person-id")).to_have_text("2")

    phone.get_by_text("Draw zone").tap()
    for corner in (corners := [(4, 3), (16, 3), (16, 9)]):
        phone.touchscreen.tap(*pixel(*corner))
    phone("#editor-finish").tap()
    assert np.allclose(drawn(phone).zones[0].polygon, corners, atol=0.2)

    screen = phone.context.new_cdp_session(phone._page)

    def swipe(*steps):
        for kind, fingers in zip(["Start", "Move", "End"], [*steps, []], strict=True):
            points = [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    phone.evaluate("scrollTo(0, 0)")
    x, y = pixel(12, 6)
    swipe([(x - 40, y), (x + 40, y)], [(x - 80, y), (x + 80, y)])
    swipe([(x, y)], [(x + 50, y - 30)])
    zoomed, pixel = phone.ground()
    assert zoomed == pytest.approx(2 * scale, rel=0.02)
    assert pixel(12, 6) == pytest.approx([x + 50, y - 30], abs=2)


def test_keys_alone_pan_zoom_select_and_draw(page, service):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        page.next_frame()
        return np.array(
            [float(part[2:]) for part in page("#pointer").inner_text().split(", ") if part]
        )

    service.send(stand(PAIR, 0, 1), feed="keys")
    page.visit("keys")
    page.caption("2")
    while page.evaluate("document.activeElement.id") != "scene":
        page.keyboard.press("Tab")
    expect(page("#keys")).to_be_visible()
    centre = press()
    step = (press("ArrowRight") - centre)[0]
    assert step > 0
    assert press("+", "ArrowUp") - centre == pytest.approx([step, step / 1.4], abs=0.02)
    for key, id in [("n", "1"), ("n", "2"), ("p", "1")]:
        press(key)
        expect(page("#person-id")).to_have_text(id)
    assert press("f") == pytest.approx(centre)

    press("Tab")
    page.get_by_text("Draw zone").press("Enter")
    corners = [press(*keys, "Enter") for keys in ([], ["ArrowRight"] * 2, ["ArrowUp"] * 3)]
    press("Enter")
    expect(page("#editor-hint")).to_contain_text("Paste this")
    assert np.allclose(drawn(page).zones[0].polygon, corners, atol=0.011)


def test_the_focus_stays_while_lists_change(page, service):
    service.send(enter(9, 0) + nobody(2, 12) + stand({1: (12, 6)}, 12, 15), feed="focus")
    page.visit("focus", "&source=focus")
    expect(page("#tree button")).to_have_count(1)
    page("#tree").press("ArrowDown")
    service.send(stand({1: (12, 6), 2: (12.7, 6), 3: (20, 6)}, 15, 30), feed="focus")
    expect(page("#tree .outermost").first).to_contain_text("12")
    expect(page("#tree button:focus")).to_have_text("1")

    page("#history a").focus()
    service.send(enter(10, 30) + nobody(32, 33), feed="focus")
    expect(page("#history a")).to_have_count(2)
    expect(page("#history a:focus")).to_contain_text("person 9")


def axe_source():
    """npm puts the package beside the folder of its programs, which CI has on the path."""
    for folder in os.get_exec_path():
        if (file := Path(folder, "../axe-core/axe.min.js")).exists():
            return file.read_text()
    return lacking("axe-core")


@pytest.mark.parametrize("device", ["page", "phone"])
def test_axe_finds_no_fault_with_every_part_open(request, service, device):
    source, page, feed = axe_source(), request.getfixturevalue(device), f"axe-{device}"
    service.send(enter(9, 0) + talk([1, 2, 3], 2, 25), feed=feed)
    page.visit(feed, f"&source={feed}")
    page("#tree button").first.click()
    for part in ("#draw-zone", "#filter-box summary", "#history a >> nth=0"):
        page(part).click()
    expect(page("#clip-play")).to_be_visible()
    page("#clip-play").click()
    page.evaluate(source)
    faults = page.evaluate("axe.run({ rules: { 'target-size': { enabled: true } } })")["violations"]
    assert [(fault["id"], [node["html"] for node in fault["nodes"]]) for fault in faults] == []
    service.send(nobody(25, 40), feed=feed)


def test_firefox_shows_the_scene_and_plays_a_clip(service, tmp_path):
    service.send(talk([1, 2, 3], 0, 25), feed="firefox")
    with Firefox(tmp_path) as firefox:

        def text(selector):
            return firefox.run(f"return document.querySelector('{selector}')?.textContent ?? ''")

        firefox.open(f"{service.url}/?token={TOKEN}&feed=firefox&source=firefox")
        eventually(lambda: "meeting" in text("#tree") and "gathering" in text("#history"))
        firefox.run("document.querySelector('#history a').click()")
        eventually(lambda: " s " in text("#clip-clock"))
        pixels = "scene.getContext('2d').getImageData(0, 0, scene.width, scene.height).data"
        assert firefox.run(f"return {pixels}.some((value) => value === 255)")
    service.send(nobody(25, 40), feed="firefox")
