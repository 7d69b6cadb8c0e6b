"""What delivery needs from a sink, and the ways in which an attempt can fail."""

from typing import Protocol

from streamact.sinks.message import Message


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
