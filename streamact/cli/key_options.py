"""The options with which a command talks to an engine that requires CURVE."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

_KEY_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def client_key_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add --key and --server-key, which the command receives as `keys: ClientKeys | None`."""

    @click.option("--key", type=_KEY_FILE, help="This client's secret CURVE key (.key_secret).")
    @click.option("--server-key", type=_KEY_FILE, help="The engine's public CURVE key (.key).")
    @wraps(function)
    def with_keys(key: Path | None, server_key: Path | None, **others: Any) -> None:
        from streamact.io.sockets import ClientKeys

        if (key is None) != (server_key is None):
            raise click.UsageError("--key and --server-key are needed together")
        function(keys=ClientKeys(key, server_key) if key and server_key else None, **others)

    return with_keys
