"""`streamact keys`"""

import os
import re
from pathlib import Path

import click

from streamact.core.errors import Refusal


@click.command()
@click.argument("name")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Where to write them.",
)
def command(name: str, folder: Path) -> None:
    """Make a CURVE key pair: NAME.key to hand out, and NAME.key_secret to keep."""
    from zmq.auth import create_certificates

    if not re.fullmatch(r"\w[\w.-]*", name):
        raise Refusal(f"{name!r} is not a name for a key: use letters, digits, '.', '-' and '_'")
    public, secret = folder / f"{name}.key", folder / f"{name}.key_secret"
    for path in (public, secret):
        if path.exists():
            raise Refusal(f"{path} already exists, and a key is never overwritten")
    folder.mkdir(parents=True, exist_ok=True)
    os.close(os.open(secret, os.O_CREAT | os.O_EXCL, 0o600))  # private before it holds anything
    create_certificates(folder, name)
    click.echo(f"public: {public}\nsecret: {secret}")
