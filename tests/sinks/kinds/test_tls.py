import ssl
from contextlib import closing

import pytest

from streamact.core.errors import Refusal
from streamact.sinks.kinds.network import tls_context
from streamact.sinks.message import Message
from streamact.sinks.sink import Failure
from tests.receiver import Receiver
from tests.sinks.alerts import Alerts, hook, target


def send(url, kind="webhook", **more):
    url = url.replace("https", "jsons") if kind == "notify" else url
    with closing(target({"kind": kind, "url": url, **more}).open({})) as sink:
        sink.send(Message.of(Alerts().start()))


@pytest.fixture(scope="module")
def receiver(authority):
    with Receiver(tls=authority.server) as receiver:
        yield receiver


@pytest.mark.parametrize("kind", ["webhook", "alertmanager", "notify"])
def test_a_private_authority_is_trusted_by_its_own_sink_alone(authority, strict_authority, kind):
    with Receiver(tls=authority.server) as receiver:
        send(receiver.url, kind, ca_file=authority.file)
        for trust in ({}, {"ca_file": strict_authority.file}):
            with pytest.raises(Failure, match="unable to get local issuer"):
                send(receiver.url, kind, **trust)
    assert len(receiver.taken) == 1


def test_the_real_cause_is_given(receiver, authority):
    with pytest.raises(Failure, match="Hostname mismatch"):
        send(receiver.url.replace("127.0.0.1", "localhost"), ca_file=authority.file)
    with Receiver() as plain, pytest.raises(Failure, match="check that this port speaks TLS"):
        send(plain.url.replace("http", "https"), ca_file=authority.file)


def test_ssl_cert_file_adds_to_the_public_authorities(receiver, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setenv("SSL_CERT_DIR", str(authority.file.parent))
    send(receiver.url)
    assert "ISRG Root X1" in str(tls_context(target(hook(receiver.url))).get_ca_certs())


def test_a_ca_file_is_read_as_people_save_it_or_refused(receiver, authority, tmp_path):
    pem, file = authority.file.read_text(), tmp_path / "ca"
    windows = f"\ufeffZürich's authority\n{pem}".replace("\n", "\r\n").encode()
    for content in (windows, ssl.PEM_cert_to_DER_cert(pem)):
        file.write_bytes(content)
        send(receiver.url, ca_file=file)
    with pytest.raises(Refusal, match="no certificate in PEM"):
        send(receiver.url, "notify", ca_file=file)
    for content in (b"", authority.key.read_bytes()):
        file.write_bytes(content)
        with pytest.raises(Refusal, match="sink webhook: ca_file holds no certificate"):
            send(receiver.url, ca_file=file)
    with pytest.raises(Refusal, match=r"ca_file: .*absent: No such file"):
        send(receiver.url, ca_file=tmp_path / "absent")
