"""Opens ZeroMQ sockets, with the options and checks that every one of them needs."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

import zmq
import zmq.auth

from streamact.core.errors import Refusal

Context = zmq.Context[zmq.Socket[bytes]]
Socket = zmq.Socket[bytes]

_LINGER_MS = 1000  # the default is for ever, which hangs shutdown
_KEEPALIVE_SECONDS = 10


@dataclass(frozen=True)
class ServerKeys:
    """The engine's CURVE certificate. The engine is the server whether it binds or connects."""

    secret: Path


@dataclass(frozen=True)
class ClientKeys:
    """A tracker's or subscriber's secret CURVE certificate, and the engine's public one."""

    secret: Path | str
    server: Path | str


def open_socket(
    context: Context,
    kind: int,
    endpoint: str,
    *,
    bind: bool = False,
    keys: ServerKeys | ClientKeys | None = None,
    insecure: bool = False,
    **options: int | bytes,
) -> Socket:
    """Bind or connect a new socket. `options` are ZeroMQ's own, by their lower-case names."""
    check_endpoint(endpoint)
    if bind and keys is None and not insecure and not is_local(endpoint):
        raise Refusal(
            f"{endpoint} is open to other machines and tracks are personal data: "
            "give CURVE keys, bind to 127.0.0.1, or opt out with --insecure"
        )
    defaults: dict[str, int | bytes] = {
        "linger": _LINGER_MS,
        "ipv6": "[" in endpoint,
        # Not ZMTP heartbeats, which can abort a process whose SUB has stalled.
        "tcp_keepalive": 1,
        "tcp_keepalive_idle": _KEEPALIVE_SECONDS,
        "tcp_keepalive_intvl": _KEEPALIVE_SECONDS,
        "tcp_keepalive_cnt": 3,
    }
    if kind == zmq.SUB:
        defaults["subscribe"] = b""
    chosen = defaults | _curve_options(keys) | options
    socket = context.socket(kind)
    try:
        for name, value in chosen.items():
            setattr(socket, name, value)
        (socket.bind if bind else socket.connect)(endpoint)
    except zmq.ZMQError as error:
        socket.close(linger=0)
        action = "listen on" if bind else "connect to"
        raise Refusal(f"cannot {action} {endpoint}: {zmq.strerror(error.errno or 0)}") from error
    return socket


def check_endpoint(endpoint: str) -> None:
    parts = re.fullmatch(r"tcp://\S+:(?:\*|(\d{1,5}))|(?:ipc|inproc)://.+", endpoint)
    if not parts or int(parts[1] or 0) >= 2**16:  # ZeroMQ would wrap such a port around
        raise Refusal(f"{endpoint!r} is not an endpoint: endpoints look like tcp://127.0.0.1:5555")


def bound_endpoint(socket: Socket) -> str:
    """Return where a socket listens, with the port that was chosen for a wildcard."""
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def is_local(endpoint: str) -> bool:
    """Tell whether only this machine can reach an endpoint."""
    transport, _, address = endpoint.partition("://")
    return transport in ("ipc", "inproc") or is_loopback(address.rpartition(":")[0])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in ("localhost", "lo")


def _curve_options(keys: ServerKeys | ClientKeys | None) -> dict[str, int | bytes]:
    if keys is None:
        return {}
    public, secret = _certificate(keys.secret)
    if secret is None:
        raise Refusal(f"{keys.secret} holds no secret key: give the .key_secret file")
    own: dict[str, int | bytes] = {"curve_publickey": public, "curve_secretkey": secret}
    if isinstance(keys, ServerKeys):
        return own | {"curve_server": 1}
    return own | {"curve_serverkey": _certificate(keys.server)[0]}


def _certificate(path: Path | str) -> tuple[bytes, bytes | None]:
    try:
        return zmq.auth.load_certificate(path)
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot read the CURVE key {path}: {error}") from error
