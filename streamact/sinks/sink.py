"""What delivery needs from a sink, and the ways in which an attempt can fail."""

import ssl
from typing import Protocol
from urllib.parse import SplitResult, unquote

from streamact.config.sinks import SinkSettings
from streamact.sinks.message import Message

# Together these are no longer than the longest wait between attempts.
CONNECT_SECONDS = 5.0
ANSWER_SECONDS = 25.0


class Failure(Exception):
    """The sink is taking nothing at the moment. The text is logged, so it holds no secret."""

    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Rejected(Failure):
    """The sink said no to this message, and might take another."""


class ServerError(Rejected):
    """The sink broke while handling this message, which is seldom the message's fault."""


class Gone(Failure):
    """The sink asked to be sent nothing more."""


class Sink(Protocol):
    """Called by one thread only. `send` and `refresh` raise `Failure`."""

    refresh_seconds: float

    def send(self, message: Message) -> None: ...

    def refresh(self) -> bool:
        """Repeat what the other end may forget, and say whether anything was sent."""

    def close(self) -> None: ...


def login(settings: SinkSettings, url: SplitResult) -> tuple[str, str] | None:
    if not url.username:
        return None
    given = settings.password
    return unquote(url.username), given.read("password") if given else unquote(url.password or "")


def cause_of(error: BaseException) -> str:
    """Name a network error without its own text, which may quote a URL or a header."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, ssl.SSLCertVerificationError):
            return "its TLS certificate is not trusted, or is for another host"
        if isinstance(link, TimeoutError):
            return "no answer in time"
        if isinstance(link, OSError) and link.strerror:
            return link.strerror
        link = link.__cause__ or link.__context__
    return type(error).__name__
