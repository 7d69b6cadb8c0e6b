"""The `[service]` section. Each key is also an option of `serve`."""

from pathlib import Path

from pydantic import Field

from streamact.config.validation.section import Section


class ServiceSettings(Section):
    feeds: tuple[str, ...] = Field(default=("tcp://127.0.0.1:5555",), min_length=1)
    """The ZeroMQ endpoints on which frames arrive."""

    bind: bool = False
    """Listen on those endpoints, instead of connecting to them."""

    pull: bool = False
    """Take frames from PUSH sockets, which wait for the engine, instead of from PUB sockets."""

    publish: str = "tcp://127.0.0.1:5556"
    http: str = "127.0.0.1:8765"

    hosts: tuple[str, ...] = ()
    """Names, besides localhost, by which HTTP may be reached without a token."""

    key: Path | None = None
    """The service's secret CURVE key. With it, all its ZeroMQ sockets are encrypted."""

    allow: Path | None = None
    """A folder of the public keys of those who may connect."""

    token_file: Path | None = None
    """Holds the token that HTTP asks for, unless STREAMACT_TOKEN does."""

    insecure: bool = False
    """Listen beyond loopback even with no key or token."""

    state_dir: Path | None = None
    """Holds waiting alerts, history and known feeds. By default, a folder under XDG_STATE_HOME."""

    history_days: float = Field(default=7, ge=0)
    """How long history is kept. With 0 none is, and what there was is deleted."""

    history_megabytes: float = Field(default=1000, ge=1)
    """Past this size, the oldest of the history is deleted."""

    retired: tuple[str, ...] = ()
    """Feeds that are gone for good, so that their silence is no longer reported."""

    workers: int = Field(default=0, ge=0, le=1024)
    """How many Ray actors share the feeds. With none, the engines run in this process."""
