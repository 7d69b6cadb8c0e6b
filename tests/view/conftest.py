"""One Chromium and one real service, which wants a token. Each test has feeds of its own."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from streamact.tools import bundled
from tests.servers import require
from tests.serving import serving
from tests.view.pages import QUIET, SITE, STILL, TOKEN, Page

expect.set_options(timeout=60_000)  # It only keeps a failure from hanging.
# Chromium itself logs each request that fails while there is no service to answer it.
OUTAGE = re.compile(r"Failed to load resource: (net::ERR_|.* status of 503)")


@pytest.fixture(scope="session")
def browser():
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    still = tmp_path_factory.mktemp("plans") / "still.svg"
    still.write_text(STILL)
    site = SITE.replace("PLAN", str(bundled.FOLDER / "lobby.svg")).replace("STILL", str(still))
    env = {"STREAMACT_TOKEN": TOKEN}
    with serving("--routes", bundled.ROUTES, config=site, env=env) as service:
        yield service


def watched(browser, service, **device):
    """Yield a page whose console must stay free of errors, and which asks only its own service."""
    with browser.new_context(timezone_id="America/New_York", **device) as context:
        page, errors, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda m: m.type == "error" and errors.append(m.text))
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        yield Page(page, service)
        assert [error for error in errors if not OUTAGE.match(error)] == []
        assert len(hosts) == 1


@pytest.fixture
def page(browser, service):
    yield from watched(browser, service, viewport={"width": 1300, "height": 800})


@pytest.fixture
def phone(browser, service):
    screen = {"width": 390, "height": 800}
    yield from watched(browser, service, viewport=screen, has_touch=True, is_mobile=True)
