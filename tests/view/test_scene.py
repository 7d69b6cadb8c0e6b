"""What the page shows of the present."""

import re
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from streamact import Frame
from streamact.simulation import simulate
from tests.servers import eventually
from tests.serving import wire
from tests.view.pages import enter, nobody, stand, talk, times

JARGON = re.compile(r"FFA|MOVE_TO|MEET|APPROACHER|\beffort\b|\bp\b")


def test_a_meeting_is_drawn_in_plain_words_and_timed_from_when_it_gathered(page, service):
    towards = np.array([[1, 0], [-0.5, 0.87], [-0.5, -0.87]])
    frames = [Frame(t, [1, 2, 3], [5, 12] + max(16 - 1.3 * t, 0.6) * towards) for t in times(0, 25)]
    service.send(frames, feed="meet")  # They arrive after 12 s.
    page.visit("meet")
    row = page("#tree .outermost")
    expect(row).to_have_text(re.compile(r"meeting.*gathered for 1[0-5] s"))
    expect(page("#alerts")).to_contain_text("warning gathering in lounge")
    page.caption("lounge · 3 people")
    assert all(map(page.has_colour, ["ring", "still", "alert"]))
    row.get_by_text("2", exact=True).click()
    expect(page("#person-summary")).to_have_text(re.compile(r"In a group of 3 \(\d+% sure\)"))
    assert not JARGON.search(page("body").inner_text() + " ".join(page.evaluate("captions")))
    service.send(nobody(25, 40), feed="meet")


@pytest.mark.parametrize(
    ("scene", "seconds", "caption"),
    [("queue", 30, r"queue · \d+ long.*"), ("crush", 30, "crowd.*m²"), ("follow", 70, "following")],
)
def test_each_formation_is_drawn(page, service, scene, seconds, caption):
    frames = simulate(scene, fps=2.5).frames()
    service.send([frame for frame in frames if frame.t < seconds], feed=scene)
    page.visit(scene)
    page.caption(caption)
    expect(page("#tree .label").first).to_have_text(caption[:5].replace("follo", "following"))


def test_a_selected_person_shows_their_routes_unless_none_fits(page, service):
    scene = simulate("lobby")
    tracks = scene.tracks()
    id = next(id for id, track in tracks.items() if track[0, 0] > 0 and id in scene.route_labels)
    track = tracks[id][:70]
    service.send([Frame(t, [id], [[x, y]]) for t, x, y in track.tolist()], feed="walk")
    page.visit("walk")
    page.caption(str(id))
    page.mouse.click(*page.ground()[1](*track[-1, 1:]))
    expect(page("#person-path .label")).to_have_text(["going somewhere", "walking"])
    expect(page("#person-routes .name").first).to_have_text(scene.route_labels[id])
    expect(page("#person-routes .note").first).to_have_text(re.compile(r"^(9\d|100)%"))

    t, x, y = track[-1].tolist()
    astray = [Frame(t + s, [id], [[x + 1.3 * s, y + 0.3 * s]]) for s in times(0.2, 20)]
    service.send(astray, feed="walk")
    expect(page("#person-summary")).to_contain_text("Fits no known route")
    expect(page("#person-routes li")).to_have_count(0)


def test_the_selection_follows_a_person_and_never_an_id(page, service):
    def walk(id, since, until):
        return [Frame(t, [id], [[1.3 * t, 6]]) for t in times(since, until)]

    service.send(walk(7, 0, 5), feed="ids")
    page.visit("ids")
    page("#tree button").click()
    service.send(nobody(5, 6), feed="ids")
    expect(page("#person-summary")).to_contain_text("Hidden just now")
    service.send(walk(8, 6, 9), feed="ids")
    expect(page("#person-id")).to_have_text("8")
    expect(page("#person-summary")).to_contain_text("called them 7")
    page.caption("7 → 8")
    service.send(nobody(9, 30) + stand({8: (20, 12)}, 30, 33), feed="ids")
    page.next_state()
    expect(page("#person-summary")).to_have_text("No longer in view.")


def test_someone_hidden_and_a_stranger_with_their_id_each_have_their_own_row(page, service):
    service.send(stand({7: (3, 3)}, 0, 5) + stand({7: (22, 6)}, 5, 6.4), feed="twice")
    page.visit("twice")
    expect(page("#tree button")).to_have_text(["7", "7"])
    for row, summary in enumerate(["Alone.", "Hidden just now. Alone."]):
        page("#tree button").nth(row).click()
        expect(page("#person-summary")).to_have_text(summary)


def test_alerts_that_read_alike_share_a_banner(page, service):
    rings = zip(talk([1, 2, 3], 0, 15, (3, 12)), talk([4, 5, 6], 0, 15, (7, 12)), strict=True)
    service.send([Frame(a.t, a.ids + b.ids, [*a.xy, *b.xy]) for a, b in rings], feed="two")
    page.visit("two")
    expect(page("#alerts a", has_text=re.compile(r"gathering in lounge . 2$"))).to_have_count(1)
    service.send(nobody(15, 30), feed="two")


def test_rows_stay_put_under_the_pointer(page, service):
    service.send(stand({1: (12, 6)}, 0, 3), feed="rows")
    page.visit("rows")
    page("#tree button").hover()
    places = {1: (12, 6), 2: (20, 6), 3: (20.7, 6)}  # A pair is listed before someone alone.
    service.send(stand(places, 3, 15), feed="rows")
    page.next_state()
    page.mouse.down()
    page.mouse.up()
    expect(page("#person-id")).to_have_text("1")
    page("h1").hover()
    expect(page("#tree button")).to_have_text(["2", "3", "1"])


def test_a_stray_point_does_not_shrink_the_scene_but_a_distant_group_is_shown(page, service):
    places = {1: (10, 6), 2: (14, 6)}
    service.send(stand(places, 0, 1), feed="stray")
    page.visit("stray")
    before, _ = page.ground()
    service.send(stand(places | {3: (900, 400)}, 1, 2), feed="stray")
    page.caption("1 person out of view")
    assert page.ground()[0] == pytest.approx(before)
    service.send(stand(places | {id: (150 + id, 6) for id in range(4, 9)}, 2, 3), feed="stray")
    eventually(lambda: page.ground()[0] < before / 4)


@pytest.mark.parametrize(
    ("feed", "top_left", "bottom_right"),
    [("planned", (-1, 16), (25, -1)), ("camera", (2, 14), (22, 2))],
)
def test_a_plan_or_a_still_lies_where_the_site_file_says(
    page, service, feed, top_left, bottom_right
):
    service.send(nobody(0, 1), feed=feed)
    page.visit(feed)
    image = page("#plans img")
    eventually(lambda: image.evaluate("(image) => image.complete && image.naturalWidth"))
    _, pixel = page.ground()
    box = image.bounding_box()
    assert [box["x"], box["y"]] == pytest.approx(pixel(*top_left), abs=2)
    corner = [box["x"] + box["width"], box["y"] + box["height"]]
    assert corner == pytest.approx(pixel(*bottom_right), abs=2)


def test_a_crossing_gets_a_banner_and_is_counted_and_shows_from_another_feed(page, service):
    service.send(nobody(0, 1), feed="gate")
    service.send(nobody(0, 1), feed="yard")
    with page.expect_response(re.compile("/events")):
        page.visit("yard")
    service.send(enter(1, 1) + nobody(3, 4), feed="gate")
    expect(page("#alerts")).to_contain_text("critical entry at door (gate)")
    card = page("#feeds button", has_text="gate")
    expect(card.locator(".label")).to_have_text("entry")
    assert not any("mirror" in caption for caption in page.evaluate("captions"))
    card.click()
    page.caption("mirror · ignored")
    page.caption("L→R 0 · R→L 1")


def test_the_cameras_of_a_scene_appear_as_one(page, service):
    east = [wire(frame, feed="east") for frame in stand({1: (12, 6)}, 0, 6)]
    west = [wire(frame, feed="west") for frame in stand({5: (12.1, 6), 6: (20, 6)}, 0, 6)]
    service.send(sorted(east + west, key=lambda frame: frame["t"]))
    page.visit("west")
    expect(page("#feed")).to_have_text("hall")
    expect(page("#tree button")).to_have_text(["p1", "p2"])
    page("#tree button").last.click()
    expect(page("#person-summary")).to_contain_text("Their track is west/6.")
    expect(page("#feeds button", has_text="hall")).to_contain_text("2 cameras")
    expect(page("#feeds button", has_text="west")).to_have_count(0)


def test_ids_and_feed_names_are_shown_as_they_were_sent(page, service):
    ids, feed = ["<b>bold</b>", 2**63 + 1, 2**63 + 2], "<i>north</i> & #2?"
    service.send(talk(ids, 0, 15) + nobody(15, 16), feed=feed)
    page.visit("none")
    page("#feeds button", has_text=feed).click()
    expect(page("#tree button")).to_have_count(3)
    assert sorted(page("#tree button").all_inner_texts()) == sorted(map(str, ids))
    page("#tree button", has_text="bold").click()
    expect(page("#person-id")).to_have_text(ids[0])
    page("#history a", has_text=feed).click()
    expect(page("#clip-facts")).to_contain_text(ids[0])
    expect(page("b, bdi i, #history i")).to_have_count(0)
    service.send(nobody(16, 30), feed=feed)


def test_the_page_follows_a_reload_of_the_site_file(page, service):
    service.send(nobody(0, 1), feed="reload")
    page.visit("reload")
    file = service.folder / "site.toml"
    more = '{ name = "cafe", polygon = [[18, 2], [23, 2], [23, 5]] }, '
    file.write_text(file.read_text().replace("zones = [", f"zones = [{more}"))
    service.process.send_signal(signal.SIGHUP)
    page.caption("cafe.*")
