"""The `[engine]` section."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from streamact.config.fitted import FittedModel, load_model
from streamact.config.validation.paths import beside_the_site_file
from streamact.config.validation.section import Section


class EngineSettings(Section):
    occlusion_seconds: float = Field(default=1.5, gt=0, le=10)
    """The least time for which someone who is hidden is waited for, as at an exit."""

    proposals: int = Field(default=48, ge=0, le=10_000)
    """The sampler's budget for each tick and each person it is unsure about, in a quiet place."""

    silence_seconds: float = Field(default=5.0, gt=0)
    """How long a live feed may send nothing before it counts as silent and its events end."""

    model: FittedModel | None = None
    """Given as the path of a file from `streamact fit`, whose numbers replace the defaults."""

    @field_validator("model", mode="before")
    @classmethod
    def _read_model(cls, given: Any, info: ValidationInfo) -> Any:
        is_path = isinstance(given, str | Path)
        return load_model(beside_the_site_file(Path(given), info)) if is_path else given
