"""The site file as a whole."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from streamact.config.activities import MAX_ACTIVITIES, ActivityEntry, grammar_with
from streamact.config.engine import EngineSettings
from streamact.config.feeds import FeedSettings, settings_for
from streamact.config.fitted import load_model
from streamact.config.grammar import Grammar
from streamact.config.hours import TimeZone
from streamact.config.rules import Line, Rule, Zone
from streamact.config.service import ServiceSettings
from streamact.config.sinks import SinkSettings
from streamact.config.validation.mistakes import describe
from streamact.config.validation.references import resolved
from streamact.config.validation.section import Section
from streamact.config.view import PageUrl, Plan
from streamact.core.errors import Refusal
from streamact.core.limits import MAX_RULES, MAX_SITE_BYTES
from streamact.core.message import folded

VERSION = 1


class Site(Section):
    version: int = Field(default=VERSION, ge=1, le=VERSION)
    timezone: TimeZone | None = None
    engine: EngineSettings = EngineSettings()
    feeds: dict[str, FeedSettings] = Field(default_factory=dict)
    activities: tuple[ActivityEntry, ...] = Field(default=(), max_length=MAX_ACTIVITIES)
    zones: tuple[Zone, ...] = Field(default=(), max_length=MAX_RULES)
    lines: tuple[Line, ...] = Field(default=(), max_length=MAX_RULES)
    rules: tuple[Rule, ...] = Field(default=(), max_length=MAX_RULES)
    sinks: tuple[SinkSettings, ...] = ()
    service: ServiceSettings = ServiceSettings()
    plans: tuple[Plan, ...] = ()
    page_url: PageUrl | None = None

    @property
    def grammar(self) -> Grammar:
        return grammar_with(self.activities)

    def with_model(self, path: Path | None) -> Site:
        """Take the activity model that `--model` names, if it names one."""
        if path is None:
            return self
        engine = self.engine.model_copy(update={"model": load_model(path)})
        return self.model_copy(update={"engine": engine})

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
        """Return the rules of a feed or a scene, but for those about another's zone or line."""
        return [
            rule
            for rule in self.rules
            if all(self._is_for(part.feed, feed) for part in (rule, *self.places_of(rule)) if part)
        ]

    def places_for(self, feed: str) -> list[Zone | Line]:
        """Return the zones and lines that are counted on a feed or a scene."""
        places: list[Zone | Line] = [zone for zone in self.zones if not zone.exclude]
        return [place for place in (*places, *self.lines) if self._is_for(place.feed, feed)]

    def exclusions_for(self, camera: str) -> list[Zone]:
        """Return a feed's excluded zones. A mirror that one camera sees does not blind the rest."""
        own = {folded(camera), folded(self.scene_of(camera))}
        return [z for z in self.zones if z.exclude and (z.feed is None or folded(z.feed) in own)]

    def places_of(self, rule: Rule) -> tuple[Zone | None, Line | None]:
        zone = (
            next((zone for zone in self.zones if zone.name == rule.zone), None)
            if rule.zone
            else None
        )
        line = (
            next((line for line in self.lines if line.name == rule.line), None)
            if rule.line
            else None
        )
        return zone, line

    def watches_tracks(self, feed: str) -> bool:
        """Whether any of a feed's rules is about who is in it."""
        return not all(rule.is_about_feed for rule in self.rules_for(feed))

    def _is_for(self, named: str | None, feed: str) -> bool:
        """What names a camera is for that camera's scene."""
        return named is None or folded(feed) in map(folded, (named, self.scene_of(named)))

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

    @field_validator("activities", "zones", "lines", "rules")
    @classmethod
    def _names_differ(cls, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        for name, count in Counter(entry.name.casefold() for entry in entries).items():
            if count > 1:
                raise ValueError(f"{count} are named {name!r}: give each a name of its own")
        return entries

    @field_validator("rules")
    @classmethod
    def _refer_to_what_exists(
        cls, rules: tuple[Rule, ...], info: ValidationInfo
    ) -> tuple[Rule, ...]:
        known = info.data
        places = known.get("zones", ()), known.get("lines", ())
        return resolved(
            rules,
            *places,
            grammar_with(known.get("activities", ())),
            known.get("feeds", {}),
            "timezone" not in known or bool(known["timezone"]),
        )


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
