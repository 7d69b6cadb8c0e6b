"""The one exception that users are meant to see."""


class Refusal(ValueError):
    """Input that streamact will not act on. The message is one line and names the cause."""
