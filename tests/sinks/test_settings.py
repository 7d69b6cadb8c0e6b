import pytest
from pydantic import ValidationError

from streamact.config.sinks import Secret, SinkSettings
from streamact.config.site import load_site
from streamact.core.errors import Refusal

URL = "http://127.0.0.1:9000/hunter2"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"secret": "whsec_hunter2"}, "secrets stay out of the site file"),
        ({"token": {"env": "A", "file": "hunter2"}}, "secrets stay out of the site file"),
        ({"url": "127.0.0.1/hunter2"}, "must start with http://"),
        ({"url": "http://127.0.0.1:hunter2/"}, "malformed host or port"),
        ({"url": "http://[hunter2/"}, "malformed host or port"),
        ({"url": URL + "\nmore"}, "control character"),
        ({"kind": "mqtt"}, "must start with mqtt://"),
        ({"kind": "mqtt", "url": "mqtt://127.0.0.1/hunter2"}, "put it in topic"),
        ({"kind": "mqtt", "url": "mqtt://127.0.0.1", "topic": "a/#"}, "no . or # in it"),
        ({"topic": "site"}, "topic is only for mqtt sinks"),
        ({"password": {"env": "A"}}, "needs a user in the url"),
        ({"kind": "alertmanager", "labels": {"my-team": "a"}}, "no label name"),
        ({"kind": "alertmanager", "labels": {"alertname": "a"}}, "set by streamact"),
    ],
)
def test_a_mistake_is_named_and_no_value_is_repeated(given, cause):
    with pytest.raises(ValidationError, match=cause) as error:
        SinkSettings(**{"kind": "webhook", "url": URL} | given)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "line",
    [
        'url = "hunter2"',
        "url = hunter2",
        'url = ["hunter2"]',
        'url = { evn = "hunter2" }',
        f'ulr = "{URL}"',
        f'url = "{URL}"\nsecret = "hunter2"',
        f'url = "{URL}"\napi_key = "hunter2"',
        f'url = "{URL}"\nname = "{URL}"',
    ],
)
def test_a_site_file_with_a_wrong_sink_is_refused_unquoted(tmp_path, line):
    (tmp_path / "site.toml").write_text(f'[[sinks]]\nkind = "webhook"\n{line}\n')
    with pytest.raises(Refusal) as refusal:
        load_site(tmp_path / "site.toml")
    assert "hunter2" not in str(refusal.value)


def test_printing_the_settings_shows_no_url():
    assert "hunter2" not in repr(SinkSettings(kind="webhook", url=URL))


def test_a_missing_secret_matters_only_when_it_is_read(tmp_path):
    secret = Secret(file=tmp_path / "hunter2")
    with pytest.raises(Refusal, match=r"^token: cannot read its file: No such file or directory$"):
        secret.read("token")
