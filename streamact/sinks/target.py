"""A sink's settings with all that they point to read in, so that a mistake shows at once."""

import hashlib
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from urllib.parse import unquote, urlsplit

from streamact.config.sinks import SinkSettings
from streamact.config.site import Site
from streamact.config.validation.mistakes import likely_fix
from streamact.core.errors import Refusal
from streamact.core.event import SEVERITIES
from streamact.core.message import folded
from streamact.sinks.sink import Sink
from streamact.sinks.wording import Wording


@dataclass(frozen=True, repr=False)
class Target:
    """Two are equal if a sink made from one need not be made again for the other."""

    name: str
    settings: SinkSettings
    url: str
    secrets: Mapping[str, str]  # by their key in the site file
    authority: bytes | None  # what `ca_file` holds
    wording: Wording
    is_test: bool = False

    @classmethod
    def read(cls, name: str, settings: SinkSettings, site: Site, page_url: str | None) -> Target:
        with _naming(name):
            rules = {folded(rule.name): rule.name for rule in site.rules}
            for rule in settings.rules or ():
                if folded(rule) not in rules:
                    raise Refusal(f"no rule is named {rule!r}; {likely_fix(rule, rules.values())}")
            if settings.feeds:  # A camera's alerts come under the name of its scene.
                scenes = tuple(map(site.scene_of, settings.feeds))
                settings = settings.model_copy(update={"feeds": scenes})
            keys = [key for key in ("password", "token", "secret") if getattr(settings, key)]
            secrets = {key: getattr(settings, key).read(key) for key in keys}
            try:
                authority = settings.ca_file.read_bytes() if settings.ca_file else None
            except OSError as error:
                raise Refusal(f"ca_file: {error.filename}: {error.strerror}") from None
            wording = Wording(site.timezone, site.page_url or page_url)
            return cls(name, settings, settings.address(), secrets, authority, wording)

    def open(self, memory: MutableMapping[str, str]) -> Sink:
        """Make the sink, which connects only when it is first used."""
        # It is imported here so that a service loads only the network libraries that it uses.
        kind = self.settings.kind
        with _naming(self.name):
            return getattr(import_module(f"{__package__}.kinds.{kind}"), kind.title())(self, memory)

    def wants(self, alert: Mapping[str, Any]) -> bool:
        settings = self.settings
        severity = SEVERITIES.index(alert.get("severity", "warning"))
        return severity >= SEVERITIES.index(settings.min_severity) and all(
            names is None or folded(alert[field]) in map(folded, names)
            for field, names in (("label", settings.rules), ("feed", settings.feeds))
        )

    @property
    def login(self) -> tuple[str, str] | None:
        url = urlsplit(self.url)
        password = self.secrets.get("password") or unquote(url.password or "")
        return (unquote(url.username), password) if url.username else None

    @property
    def identity(self) -> tuple[str, str, str]:
        """Its kind, address and name, as the spool knows it. The address may hold a secret."""
        address = ascii(self.url + self.settings.topic).encode()
        return self.settings.kind, hashlib.sha256(address).hexdigest(), self.name


def named_sinks(site: Site) -> dict[str, SinkSettings]:
    """Call unnamed sinks `webhook`, `webhook-2` and so on."""
    named: dict[str, SinkSettings] = {}
    for settings in site.sinks:
        name = stem = settings.name or settings.kind
        count = 1
        while name in named:
            count += 1
            name = f"{stem}-{count}"
        named[name] = settings
    return named


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise type(refusal)(f"sink {name}: {refusal}") from None
