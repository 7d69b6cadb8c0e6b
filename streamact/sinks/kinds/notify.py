"""Tells people of alerts in words, through any service that Apprise knows."""

import logging
import math
import re
import ssl
from collections.abc import Mapping, MutableMapping
from typing import Any

import urllib3
from apprise import Apprise, AppriseAsset, AppriseResult, NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown

from streamact.core.errors import Refusal
from streamact.sinks.kinds import network
from streamact.sinks.message import Message
from streamact.sinks.sink import Failure
from streamact.sinks.target import Target

_TYPES = {"info": NotifyType.INFO, "warning": NotifyType.WARNING, "critical": NotifyType.FAILURE}
_INSTANT_SECONDS = 1.0  # The end of a shorter alert, such as a line's, is no news.
_LONGEST_TEXT = 500  # characters, so that a message fits into Discord's 2,000
# Mentions, tags, links, emphasis, code, headings, lists and emoji, in any of the chat services.
_SYNTAX = re.compile(r"[@<>\[\]*`~|\\]|(?<![^\W_])_|_(?![^\W_])|:(?=[^\s\d])|^[#+-]")
_TO_FULL_WIDTH = 0xFEE0


class Notify:
    refresh_seconds = math.inf

    def __init__(self, target: Target, memory: MutableMapping[str, str]) -> None:
        # Apprise's log quotes URLs, so it is read only through each result.
        logger = logging.getLogger("apprise")
        logger.propagate = False
        logger.setLevel(logging.DEBUG)
        asset = AppriseAsset(
            app_id="streamact",
            app_desc="streamact",
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
            async_mode=False,
        )
        service = Apprise.instantiate(target.url, asset)
        if service is None:
            raise Refusal("Apprise cannot use this url: see https://appriseit.com/services/")
        if target.settings.ca_file:
            service.verify_certificate = _private_authority(target)  # type: ignore[assignment]
        self._format = service.resolve_format(NotifyFormat.TEXT)
        self._apprise = Apprise(service, asset)
        self._target = target
        self._began = memory

    def send(self, message: Message) -> None:
        event = message.event()
        if message.change == "start":
            heading = event.get("severity", "warning")
            self._notify(heading.title(), _TYPES[heading], event)
            self._began[message.alert] = str(message.time)
        elif message.change == "end":
            waited = message.time - float(self._began.get(message.alert, message.time))
            if max(event["until"] - event["since"], waited) >= _INSTANT_SECONDS:
                # Only an alert that cleared is good news. Others just stopped being watched.
                cleared = event["reason"] == "cleared"
                heading = "Over" if cleared else f"Ended ({event['reason'].replace('_', ' ')})"
                self._notify(heading, NotifyType.SUCCESS if cleared else NotifyType.INFO, event)
            self._began.pop(message.alert, None)

    def refresh(self) -> bool:
        return False

    def close(self) -> None:
        pass

    def _notify(self, heading: str, kind: NotifyType, event: Mapping[str, Any]) -> None:
        wording, rule = self._target.wording, as_text(event["label"])
        # Some services show no title, so the body names the rule too.
        source = f"Rule {rule}, feed {as_text(event['feed'])}, at {wording.time(event)}"
        lines, link = [as_text(event.get("detail", "")), source], wording.link(event)
        if self._format is NotifyFormat.MARKDOWN:  # Teams, for one, links no bare address.
            lines = [*map(text_to_markdown, lines), f"[Open the alert]({link})" if link else ""]
            body, body_format = "\n\n".join(filter(None, lines)), NotifyFormat.MARKDOWN
        else:
            body, body_format = "\n".join(filter(None, [*lines, link])), NotifyFormat.TEXT
        with self._apprise.notify(
            body, f"{heading}: {rule}", kind, body_format, log_level=logging.DEBUG
        ) as result:
            if not result:
                raise self._failure(result)

    def _failure(self, result: AppriseResult) -> Failure:
        """Apprise says why it failed only in its log, in phrases that its plugins share."""
        entries = list(result.logs())
        warnings = " ".join(e.message for e in entries if e.level in ("WARNING", "ERROR"))
        details = " ".join(
            re.sub(r"(?s)^.*(Caused by|Exception:|Details:)", "", entry.message)
            for entry in entries
            if entry.message.startswith(("Socket Exception", "Response Details"))
        )
        if status := re.search(r"error=(\d{3})\b", warnings):
            return network.http_failure(int(status[1]), network.quotable(details, self._target))
        return Failure(network.quotable(details or warnings, self._target) or "Apprise failed")


def _private_authority(target: Target) -> str:
    """Return the path of the sink's `ca_file`, once Apprise's connections would accept it."""
    if target.url.startswith("mailto"):
        raise Refusal("Apprise takes no ca_file for e-mail: set SSL_CERT_FILE instead")
    try:
        ssl.create_default_context(cafile=target.settings.ca_file)
    except ssl.SSLError:
        raise Refusal("ca_file holds no certificate in PEM, which Apprise needs") from None
    # Apprise takes no TLS context, so this is the only way to check as `network.tls_context` does.
    vars(urllib3.util.ssl_)["VERIFY_X509_STRICT"] = 0
    return str(target.settings.ca_file)


def as_text(text: str) -> str:
    """Put a user's text on one line, with look-alikes for the signs that a chat would act on.

    Escaping would not do: each service has its own rules, and Discord has none for `@everyone`.
    """
    printable = "".join(char if char.isprintable() else " " for char in text[:_LONGEST_TEXT])
    return _SYNTAX.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), printable.strip())
