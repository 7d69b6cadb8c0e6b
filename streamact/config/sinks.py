"""The `[[sinks]]` sections. No message here repeats a value, since it could be a secret."""

import os
import re
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from streamact.config.validation.paths import SitePath
from streamact.config.validation.section import Section
from streamact.core.errors import Refusal
from streamact.core.event import Severity

SinkKind = Literal["alertmanager", "webhook", "mqtt", "notify"]

_SCHEMES = {
    "alertmanager": ("http", "https"),
    "webhook": ("http", "https"),
    "mqtt": ("mqtt", "mqtts"),
}
_ONLY_FOR = {
    "password": ("webhook", "alertmanager", "mqtt"),
    "secret": ("webhook",),
    "token": ("webhook", "alertmanager"),
    "labels": ("alertmanager",),
    "hold_seconds": ("alertmanager",),
    "topic": ("mqtt",),
}
_IDENTITY_LABELS = ("alertname", "alert_id", "feed", "zone")


class MissingSecret(Refusal):
    """The site file may be right, but a secret is not where it says."""


class Secret(Section):
    """Where a secret is kept. It is read only when a sink starts, so `replay` needs none."""

    model_config = ConfigDict(hide_input_in_errors=True)

    env: str | None = Field(default=None, repr=False)
    file: Path | None = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _names_one_place(cls, given: Any) -> Any:
        if not isinstance(given, dict) or set(given) not in ({"env"}, {"file"}):
            raise ValueError(
                'secrets stay out of the site file: write { env = "NAME" } or { file = "PATH" }'
            )
        return given

    def read(self, key: str) -> str:
        # The place goes unnamed too: people paste the secret where its name belongs.
        if self.file is None:
            value = os.environ.get(self.env or "", "")
            lacking = "its environment variable is unset or empty"
        else:
            lacking = "its file is empty"
            try:
                value = self.file.expanduser().read_text(encoding="utf-8-sig")
            except OSError as error:
                raise MissingSecret(f"{key}: cannot read its file: {error.strerror}") from None
            except ValueError:
                raise Refusal(f"{key}: its file is not UTF-8 text") from None
        if not value.strip():
            raise MissingSecret(f"{key}: {lacking}")
        return value.strip()


class SinkSettings(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    kind: SinkKind
    url: str | Secret = Field(repr=False)

    name: str | None = Field(default=None, pattern=r"^\w[\w .-]{0,63}$")
    """What logs and metrics call this sink; by default its kind."""

    min_severity: Severity = "info"
    rules: tuple[str, ...] | None = Field(default=None, min_length=1)
    feeds: tuple[str, ...] | None = Field(default=None, min_length=1)
    """A sink takes the alerts that pass all three. By default it takes all."""

    ca_file: SitePath | None = None
    """The certificate of the authority that this sink trusts, in place of the public ones."""

    password: Secret | None = None
    """For the user that the URL names."""

    token: Secret | None = None
    """Sent as `Authorization: Bearer`."""

    secret: Secret | None = None
    """The `whsec_` keys that sign a webhook."""

    labels: dict[str, str] = Field(default_factory=dict)
    """Added to every alert, for Alertmanager to route by."""

    hold_seconds: float | None = Field(default=None, ge=0, le=86_400)
    """The least time that an alert stays active; by default, what Alertmanager's timers need."""

    topic: str = "streamact"
    """The MQTT topic under which everything is published."""

    @field_validator("url", mode="plain")
    @classmethod
    def _text_or_secret(cls, url: Any) -> str | Secret:
        return url.strip() if isinstance(url, str) else Secret.model_validate(url)

    @field_validator("rules", "feeds", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("labels")
    @classmethod
    def _label_names(cls, labels: dict[str, str]) -> dict[str, str]:
        for name in labels:
            if name in _IDENTITY_LABELS:
                raise ValueError(f"{name!r} is set by streamact: choose another name")
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise ValueError(f"{name!r} is no label name: use letters, digits and _")
        return labels

    @field_validator("topic")
    @classmethod
    def _plain_topic(cls, topic: str) -> str:
        if not topic.isprintable() or not re.fullmatch(r"[^$+#/][^+#]{0,255}", topic):
            raise ValueError('write a topic such as "site/streamact", with no + or # in it')
        return topic.rstrip("/")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for key, kinds in _ONLY_FOR.items():
            if key in self.model_fields_set and self.kind not in kinds:
                raise ValueError(f"{key} is only for {', '.join(kinds)} sinks: remove it")
        if self.token and self.password:
            raise ValueError("give a token or a password, not both")
        if isinstance(self.url, str):
            self.address()
        return self

    def address(self) -> str:
        """Return the URL, read from its secret place if need be, and checked."""
        text = self.url if isinstance(self.url, str) else self.url.read("url")
        if self.kind == "notify":
            return text  # Apprise checks it, when the sink is made.
        schemes = _SCHEMES[self.kind]
        try:
            url = urlsplit(text)
            if url.port == 0 or not text.isprintable() or " " in url.netloc:
                raise ValueError
            (url.hostname or "").encode("idna")
        except ValueError:
            raise Refusal("url has a malformed host or port, or a control character") from None
        if url.scheme not in schemes or not url.hostname:
            raise Refusal(f"url must start with {schemes[0]}://HOST or {schemes[1]}://HOST")
        if self.password and not url.username:
            raise Refusal(f"a password needs a user in the url: {url.scheme}://USER@HOST")
        if self.kind == "mqtt" and url.path.strip("/"):
            raise Refusal("an MQTT url has no path: put it in topic")
        if self.ca_file and url.scheme != schemes[1]:
            raise Refusal(f"ca_file is for TLS, so the url must start with {schemes[1]}://")
        return url.geturl()
