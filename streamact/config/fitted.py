"""The numbers of the activity model that `streamact fit` writes, and the file that holds them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, model_validator

from streamact.config.validation.mistakes import describe
from streamact.config.validation.section import Section
from streamact.core.errors import Refusal

VERSION = 1
MAX_BYTES = 2**16

Weight = Annotated[float, Field(ge=-100, le=100)]
Speed = Annotated[float, Field(gt=0.01, le=10)]
Metres = Annotated[float, Field(ge=0, le=5)]


class Affinity(Section):
    """The weights of a logistic model of whether two neighbours are together."""

    constant: Weight
    separating: Weight  # how fast they draw apart
    mean_clustered: Weight  # by DBSCAN
    mean_gap: Weight  # between them, or the longer step by way of someone in between
    mean_isolation: Weight  # how far each is from their nearest neighbour
    shared_time: Weight  # the share of their time in view that they have been neighbours
    newcomer: Weight  # one has just come into view
    crossers: Weight  # neighbours who go another way
    local_spacing: Weight  # what is usual among companions there
    # These count while they move,
    stayed: Weight  # the time that they have spent side by side
    entry_gap: Weight  # between the times at which they came into view
    # and these while they stand.
    standing_close: Weight
    standing_remote: Weight  # their gap, against those to their nearest neighbours
    just_arrived: Weight


class Approach(Section):
    """The weights of a logistic model of whether a walker will stop by someone."""

    constant: Weight
    course: Weight
    range: Weight
    local_rate: Weight
    traffic: Weight
    crossers: Weight


class FittedModel(Section):
    version: int = Field(ge=1, le=VERSION)
    speed_mean: tuple[Speed, Speed, Speed]  # m/s, by gait
    ring_radius: tuple[Metres, Metres]  # a constant, and more for each member
    group_calibration: tuple[Weight, Weight]  # Platt's slope and offset
    state_calibration: tuple[Weight, Weight]
    affinity: Affinity
    approach: Approach

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, given: Any) -> Any:
        version = given.get("version") if isinstance(given, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"version {version} is newer than {VERSION}: upgrade streamact")
        return given

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"version"})

    def as_toml(self) -> str:
        lines = ["# An activity model, written by `streamact fit`."]
        for name, value in self.model_dump(mode="json").items():
            if isinstance(value, dict):
                lines += ["", f"[{name}]", *(f"{key} = {weight}" for key, weight in value.items())]
            else:
                lines.append(f"{name} = {value}")
        return "\n".join(lines) + "\n"


def load_model(path: str | Path) -> FittedModel:
    """Read a file that `streamact fit` wrote, or raise a `Refusal` that names the cause."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            document = tomllib.loads(file.read(MAX_BYTES))
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror or error}") from None
    except ValueError, RecursionError:
        raise Refusal(f"{path}: not an activity model: make one with `streamact fit`") from None
    try:
        return FittedModel.model_validate(document)
    except ValidationError as error:
        raise Refusal(f"{path}: as an activity model, {describe(error, document)}") from None
