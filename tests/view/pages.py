"""The site that the page's tests use, and ways to see and touch what is on the canvas."""

import re

import numpy as np
from playwright.sync_api import expect

from streamact import Frame
from tests.servers import eventually

TOKEN = "only-for-this-test-0123456789"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SITE = """
timezone = "Asia/Tokyo"
zones = [
    { name = "lounge", polygon = [[1.5, 9.5], [8.5, 9.5], [8.5, 14.5], [1.5, 14.5]] },
    { name = "mirror", polygon = [[20, 12], [22, 12], [22, 14]], exclude = true, feed = "Gate" },
]
lines = [{ name = "door", points = [[8, 1.5], [14.5, 1.5]] }]
plans = [
    { image = "PLAN", bounds = [-1, -1, 25, 16], feed = "Planned" },
    { image = "STILL", feed = "camera" },
]
rules = [
    { name = "gathering", activity = "MEET", zone = "lounge", min_people = 3, for_seconds = 5 },
    { name = "entry", line = "door", severity = "critical" },
    { name = "outage", silent_seconds = 1, feed = "unix", severity = "info" },
    { name = "stall", silent_seconds = 1, feed = "stopped", severity = "info" },
]
engine = { silence_seconds = 600 }

[feeds]
east = { scene = "hall" }
west = { scene = "hall" }
camera.points = [
    { pixel = [0, 0], ground = [2, 14] },
    { pixel = [640, 0], ground = [22, 14] },
    { pixel = [640, 480], ground = [16, 2] },
    { pixel = [0, 480], ground = [8, 2] },
]
"""
STILL = '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="480"/>'

# A canvas keeps no text, so this notes the captions of the frame that was drawn last.
NOTE_CAPTIONS = """{
  const canvas = CanvasRenderingContext2D.prototype, { clearRect, fillText } = canvas;
  window.captions = {};
  canvas.clearRect = function (...box) { captions = {}; clearRect.apply(this, box); };
  canvas.fillText = function (s, ...at) { captions[s] = at; fillText.call(this, s, ...at); };
}"""


def times(since, until):
    return np.arange(since, until, 0.2).tolist()


def talk(ids, since, until, at=(5, 12)):
    """People who stand in a ring, by default in the lounge."""
    angles = np.linspace(0, 2 * np.pi, len(ids), endpoint=False)
    ring = at + 0.55 * np.column_stack([np.cos(angles), np.sin(angles)])
    return [Frame(t, ids, ring) for t in times(since, until)]


def stand(places, since, until):
    return [Frame(t, list(places), list(places.values())) for t in times(since, until)]


def nobody(since, until):
    return [Frame(t) for t in times(since, until)]


def enter(id, since):
    """Someone walks in through the door, which takes 2 s."""
    return [Frame(t, [id], [[11, 0.2 + 1.4 * (t - since)]]) for t in times(since, since + 2)]


class Page:
    """Playwright's page, with more."""

    def __init__(self, page, service):
        self._page, self._service = page, service
        page.add_init_script(NOTE_CAPTIONS)

    def __getattr__(self, name):
        return getattr(self._page, name)

    def __call__(self, selector, **options):
        return self.locator(selector, **options)

    def visit(self, feed, more=""):
        self.goto(f"{self._service.url}/?token={TOKEN}&feed={feed}{more}")
        expect(self("#status")).not_to_have_text("connecting")

    def next_frame(self):
        self.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")

    def next_state(self):
        """Return once a state that was asked for after this call has been drawn."""
        for _ in range(2):
            self.wait_for_event("request", lambda request: "/state?feed" in request.url)
        self.next_frame()

    def caption(self, pattern):
        """Wait for a caption on the canvas, and return its pixel."""

        def found():
            captions = self.evaluate("captions")
            return [at for text, at in captions.items() if re.fullmatch(pattern, text)]

        return np.array(eventually(found)[0])

    def ground(self):
        """Return the scale, and a map from metres to the window's pixels, by the readout."""
        self.next_frame()
        box, metres = self("#scene").bounding_box(), []
        pixels = np.array([[0.1, 0.3], [0.9, 0.9]]) * [box["width"], box["height"]]
        pixels = (pixels + np.array([box["x"], box["y"]])).round()
        for pixel in pixels.tolist():
            self.mouse.move(*pixel)
            self.next_frame()
            metres.append(np.array(re.findall(r"-?[\d.]+", self("#pointer").inner_text()), float))
        scale = (pixels[1] - pixels[0]) / (metres[1] - metres[0])
        return scale[0], lambda *place: (pixels[0] + (place - metres[0]) * scale).tolist()

    def has_colour(self, name):
        """Say whether the canvas has a pixel in one of the stylesheet's colours."""
        return self.evaluate(
            """(name) => {
              const hex = getComputedStyle(scene).getPropertyValue(`--${name}`).slice(1);
              const pixel = parseInt(`ff${hex.match(/../g).reverse().join("")}`, 16);
              const { data } = scene.getContext("2d").getImageData(0, 0, scene.width, scene.height);
              return new Uint32Array(data.buffer).includes(pixel);
            }""",
            name,
        )
