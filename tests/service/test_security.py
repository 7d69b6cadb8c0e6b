import stat

import httpx
import pytest
import zmq
from click.testing import CliRunner

from streamact.cli import main
from streamact.config.service import ServiceSettings
from streamact.core.errors import Refusal
from streamact.io.sockets import ClientKeys, check_endpoint, open_socket
from streamact.service.security import AllowList, check_exposure, read_token
from streamact.subscriber import Subscriber
from tests.servers import eventually
from tests.service.scenes import RULE, huddle
from tests.serving import serving

TOKEN = "0123456789abcdef"
OPEN = [
    ({"publish": "tcp://*:5556"}, "--key and --allow"),
    ({"publish": "tcp://[::]:5556"}, "--key and --allow"),
    ({"feeds": ["tcp://0.0.0.0:5555"], "bind": True}, "--key and --allow"),
    ({"http": "0.0.0.0:8765"}, "STREAMACT_TOKEN"),
]


@pytest.mark.parametrize(("options", "need"), OPEN)
def test_beyond_loopback_needs_protection_or_an_opt_out(options, need, caplog):
    with pytest.raises(Refusal, match=need):
        check_exposure(ServiceSettings(**options), None)
    check_exposure(ServiceSettings(**options, key="k", allow="a"), TOKEN)
    assert not caplog.text
    check_exposure(ServiceSettings(**options, insecure=True), None)
    assert "open to anyone" in caplog.text


@pytest.mark.parametrize(
    "endpoint", ["5555", "127.0.0.1:5555", "tcp://127.0.0.1", "tcp://127.0.0.1:70000", "udp://x:1"]
)
def test_a_mistyped_endpoint_is_refused_with_an_example(endpoint):
    with pytest.raises(Refusal, match="endpoints look like tcp://"):
        check_endpoint(endpoint)


def test_half_measures_are_refused(tmp_path):
    with pytest.raises(Refusal, match="go together"):
        check_exposure(ServiceSettings(key="k"), None)
    with pytest.raises(Refusal, match=r"holds no \.key file"):
        AllowList(tmp_path)
    for text in ("", "short\n"):
        (tmp_path / "token").write_text(text)
        with pytest.raises(Refusal, match="at least 16"):
            read_token(ServiceSettings(token_file=tmp_path / "token"))


def make_key(name, folder):
    return CliRunner().invoke(main, ["keys", name, "--dir", str(folder)])


def test_a_secret_key_is_private_and_never_overwritten(tmp_path):
    assert make_key("engine", tmp_path).exit_code == 0
    secret = tmp_path / "engine.key_secret"
    before = secret.read_text()
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert "already exists" in make_key("engine", tmp_path).output
    assert secret.read_text() == before


def test_only_clients_with_an_allowed_key_and_the_token_get_in(tmp_path):
    allowed = tmp_path / "allowed"
    for name, folder in [("engine", tmp_path), ("stranger", tmp_path), ("friend", allowed)]:
        make_key(name, folder)
    friend = ClientKeys(allowed / "friend.key_secret", tmp_path / "engine.key")
    stranger = ClientKeys(tmp_path / "stranger.key_secret", tmp_path / "engine.key")
    arguments = "--key", tmp_path / "engine.key_secret", "--allow", allowed

    with serving(*arguments, config=RULE, env={"STREAMACT_TOKEN": TOKEN}, keys=friend) as service:
        outsiders = [
            open_socket(service.context, zmq.SUB, service.publish, keys=keys)
            for keys in (None, stranger)
        ]
        eventually(lambda: "key is unknown" in service.log())
        service.send(huddle())
        assert service.events(type="alert")
        assert not any(outsider.poll(100) for outsider in outsiders)

        assert httpx.get(f"{service.url}/state", trust_env=False).status_code == 401
        client = Subscriber(service.publish, service.url, keys=friend)
        with client, pytest.raises(Refusal, match="token"):
            client.receive()
        with Subscriber(service.publish, service.url, token=TOKEN, keys=friend) as client:
            assert eventually(client.receive)

        service.unplug()
        for keys in (None, stranger):
            with (
                open_socket(service.context, zmq.XPUB, "inproc://fake", keys=keys) as fake,
                fake.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor,
            ):
                fake.bind(service.feed)
                assert monitor.poll(60_000)
                fake.disable_monitor()
                assert not fake.poll(0)
            service.wait_for_free_feed()
        service.send(huddle(6))
        eventually(lambda: "does not fit" in service.log())
        assert TOKEN not in service.log()
