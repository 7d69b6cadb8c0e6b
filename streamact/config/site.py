"""The site file as a whole."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from streamact.config.engine import EngineSettings
from streamact.config.feeds import FeedSettings, folded, settings_for
from streamact.config.mistakes import describe, likely_fix
from streamact.config.rules import Line, Rule, Zone
from streamact.config.section import Section
from streamact.config.service import ServiceSettings
from streamact.config.sinks import SinkSettings
from streamact.config.view import PageUrl, Plan
from streamact.core.errors import Refusal
from streamact.core.limits import MAX_RULES, MAX_SITE_BYTES

VERSION = 1


class Site(Section):
    version: int = Field(default=VERSION, ge=1, le=VERSION)
    engine: EngineSettings = EngineSettings()
    feeds: dict[str, FeedSettings] = Field(default_factory=dict)
    zones: tuple[Zone, ...] = Field(default=(), max_length=MAX_RULES)
    lines: tuple[Line, ...] = Field(default=(), max_length=MAX_RULES)
    rules: tuple[Rule, ...] = Field(default=(), max_length=MAX_RULES)
    sinks: tuple[SinkSettings, ...] = ()
    service: ServiceSettings = ServiceSettings()
    plans: tuple[Plan, ...] = ()
    page_url: PageUrl | None = None

    def scene_of(self, feed: str) -> str:
        """Return the name of the engine that takes a feed's frames: its scene's, or its own."""
        scene = settings_for(self.feeds, feed).scene
        if scene is None:
            return feed
        spellings = (section.scene for section in self.feeds.values() if section.scene)
        return next(name for name in spellings if folded(name) == folded(scene))

    def cameras_of(self, scene: str) -> list[str]:
        """Return the feeds that the site file puts in a scene."""
        own = (name for name, s in self.feeds.items() if folded(s.scene or "") == folded(scene))
        return [name for name in own if folded(name) != "default"]

    def rules_for(self, feed: str) -> list[Rule]:
        """Return the rules of a feed or a scene. A rule that names a camera runs on its scene."""
        return [
            rule
            for rule in self.rules
            if rule.feed is None
            or folded(feed) in map(folded, (rule.feed, self.scene_of(rule.feed)))
        ]

    def watches_tracks(self, feed: str) -> bool:
        """Whether any of a feed's rules is about who is in it."""
        return any(rule.kind not in ("silence", "feed") for rule in self.rules_for(feed))

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, given: Any) -> Any:
        """Runs first, since a newer file's unknown keys are not the cause."""
        version = given.get("version") if isinstance(given, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(
                f"version {version} is newer than the {VERSION} known here: upgrade streamact"
            )
        return given

    @field_validator("zones", "lines", "rules")
    @classmethod
    def _names_differ(cls, entries: tuple[Zone | Line | Rule, ...]) -> tuple[Any, ...]:
        for name, count in Counter(entry.name.casefold() for entry in entries).items():
            if count > 1:
                raise ValueError(f"{count} are named {name!r}: give each a name of its own")
        return entries

    @field_validator("rules")
    @classmethod
    def _places_exist(cls, rules: tuple[Rule, ...], info: ValidationInfo) -> tuple[Rule, ...]:
        for key in ("zone", "line"):
            names = {place.name.casefold(): place.name for place in info.data.get(f"{key}s", ())}
            rules = tuple(_with_place(rule, key, names) for rule in rules)
        return rules


def _with_place(rule: Rule, key: str, names: dict[str, str]) -> Rule:
    """Return the rule with its zone or line spelt as that is defined."""
    if (typed := getattr(rule, key)) is None:
        return rule
    if typed.casefold() not in names:
        fix = likely_fix(typed, names.values()) if names else f"add it under [[{key}s]]"
        raise ValueError(f"{rule.name!r} has {key} = {typed!r}, which is not defined; {fix}")
    return rule.model_copy(update={key: names[typed.casefold()]})


def load_site(path: str | Path) -> Site:
    """Read a site file, or raise a `Refusal` that names the key at fault and the likely fix."""
    document = _read(Path(path))
    try:
        return Site.model_validate(document, context={"folder": Path(path).absolute().parent})
    except ValidationError as error:
        raise Refusal(f"{path}: {describe(error, document)}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_SITE_BYTES + 1)
        if len(text) <= MAX_SITE_BYTES:
            return tomllib.loads(text)
        cause = f"a site file may have at most {MAX_SITE_BYTES:,} characters"
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError:
        cause = "not UTF-8 text: save it as UTF-8"
    except RecursionError:
        cause = "brackets are nested too deeply"
    except ValueError as error:
        cause = f'not TOML: {error}; write text in straight quotes ("lobby") and numbers as 1.5'
    raise Refusal(f"{path}: {cause}")
