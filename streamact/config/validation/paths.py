"""Paths in the site file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def beside_the_site_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


SitePath = Annotated[Path, AfterValidator(beside_the_site_file)]
