"""Private authorities, each with a certificate for a server on this machine."""

import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.servers import require

NEW = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config bare.cnf"


def make_authority(folder, *extensions):
    (folder / "bare.cnf").write_text("")
    for name, options in {
        "ca": " ".join(f"-addext {extension}" for extension in extensions),
        "server": "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
    }.items():
        files = f"-subj /CN={folder.name}-{name} -keyout {name}.key -out {name}.pem"
        command = [require("openssl"), *f"{NEW} {files} {options}".split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    certificate, key = folder / "server.pem", folder / "server.key"
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(certificate, key)
    return SimpleNamespace(file=folder / "ca.pem", certificate=certificate, key=key, server=server)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """One such as many sites have, without the extensions that RFC 5280 demands."""
    return make_authority(tmp_path_factory.mktemp("lax"), "basicConstraints=CA:TRUE")


@pytest.fixture(scope="session")
def strict_authority(tmp_path_factory):
    extensions = "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"
    return make_authority(tmp_path_factory.mktemp("strict"), *extensions)
