"""The site file as a whole."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from streamact.errors import Refusal
from streamact.settings.engine import EngineSettings
from streamact.settings.rules import Line, Rule, Zone
from streamact.settings.section import Section
from streamact.settings.service import ServiceSettings


class Site(Section):
    version: int = 1
    engine: EngineSettings = EngineSettings()
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    rules: tuple[Rule, ...] = ()
    service: ServiceSettings = ServiceSettings()


def load_site(path: str | Path) -> Site:
    try:
        return Site.model_validate(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (ValidationError, tomllib.TOMLDecodeError) as error:
        raise Refusal(f"{path}: {error}") from None
