"""The `[engine]` section."""

from pydantic import Field

from streamact.config.section import Section


class EngineSettings(Section):
    occlusion_seconds: float = Field(default=1.5, gt=0, le=10)
    """How long a track may go unseen and still be the same person."""

    proposals: int = Field(default=48, ge=0, le=10_000)
    """The sampler's budget for each tick and each person it is unsure about, in a quiet place."""

    silence_seconds: float = Field(default=5.0, gt=0)
    """How long a live feed may send nothing before it counts as silent and its events end."""
