"""Paths in the site file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _beside_the_site_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


SitePath = Annotated[Path, AfterValidator(_beside_the_site_file)]
