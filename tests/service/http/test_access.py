import asyncio

import httpx
import pytest
from starlette.responses import PlainTextResponse

from streamact.service.http.access import AccessControl
from streamact.service.http.server import BURST_SECONDS, SHARE, CpuLimit

TOKEN = "0123456789abcdef;="
TRACKS = PlainTextResponse("tracks")


def get(path="/state", token=None, hosts=(), **headers):
    """Ask in memory, following redirects as a browser would."""

    async def ask():
        transport = httpx.ASGITransport(AccessControl(TRACKS, token, hosts))
        async with httpx.AsyncClient(transport=transport, follow_redirects=True) as client:
            return await client.get(f"http://127.0.0.1:8765{path}", headers=headers)

    return asyncio.run(ask())


@pytest.mark.parametrize("host", ["127.0.0.1:8765", "LOCALHOST:1", "[::1]:8765", "engine:8765"])
def test_addresses_and_listed_names_are_ours(host):
    assert get(host=host, hosts=["Engine"]).text == "tracks"


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.test", "", "["])
def test_a_name_that_could_have_been_rebound_is_refused(host):
    assert get(host=host, origin=f"http://{host}").status_code == 403


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:9", "null"])
def test_another_origin_is_refused_even_with_the_token(origin):
    assert get(origin=origin).status_code == 403
    assert get(token=TOKEN, origin=origin, authorization=f"Bearer {TOKEN}").status_code == 403


def test_our_own_page_may_read_but_cannot_be_framed_or_embedded():
    answer = get(origin="http://127.0.0.1:8765")
    assert answer.text == "tracks"
    assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
    assert answer.headers["cross-origin-resource-policy"] == "same-origin"
    assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize(
    "path", ["/", "/state", "/metrics", "/events", "/?token=wrong", "/?token=é"]
)
def test_the_token_is_needed(path):
    assert get(path, TOKEN).status_code == 401
    assert get(path, TOKEN, authorization="Bearer wrong").status_code == 401
    assert get(path, TOKEN, authorization=f"bearer {TOKEN}", host="any.test").text == "tracks"


def test_probes_need_no_token():
    assert get("/healthz", TOKEN).status_code == get("/readyz", TOKEN).status_code == 200


def test_a_browser_trades_the_token_for_a_cookie_and_keeps_the_rest_of_the_address():
    answer = get(f"/?{httpx.QueryParams(token=TOKEN, feed='hall')}", TOKEN)
    assert (answer.text, answer.url.path, answer.url.query) == ("tracks", "/", b"feed=hall")
    assert "HttpOnly" in answer.history[0].headers["set-cookie"]


def test_eager_clients_get_only_their_share_of_the_time():
    now = spent = 0.0

    async def sleep(seconds):
        nonlocal now
        now += seconds

    async def costly(*arguments):
        nonlocal now, spent
        now, spent = now + 0.02, spent + 0.02

    async def ask(times, path="/state"):
        for _ in range(times):
            await limited({"path": path}, None, None)

    limited = CpuLimit(costly, lambda: spent, lambda: now, sleep)
    asyncio.run(ask(5))
    assert now == spent

    now += 3600  # a quiet hour earns no more than one burst
    began = now
    asyncio.run(ask(1000))
    assert pytest.approx(SHARE * (now - began) + BURST_SECONDS, abs=0.03) == 20

    spent, began = spent + 2, now  # what /state costs with a very large crowd
    asyncio.run(ask(1, "/healthz"))
    assert now - began < 0.05
