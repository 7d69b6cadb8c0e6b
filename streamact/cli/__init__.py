"""The `streamact` command.

Each module in the folders below this one is the subcommand of its name. They import what is heavy
only when run, so that `--help` is instant.
"""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from streamact.core.errors import Refusal

_FOLDER_OF = {file.stem: file.parent.name for file in Path(__file__).parent.glob("*/[!_]*.py")}
_OBJECTS_PER_COLLECTION = 50_000
# Our matrices are small, and on a busy machine idle BLAS threads make them ten times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_FOLDER_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _FOLDER_OF:
            return None
        return import_module(f"{__name__}.{_FOLDER_OF[cmd_name]}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        """Turn every refusal into one line on standard error."""
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            error.ctx = None  # or click would print the usage lines first
            raise
        except Refusal as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error
        except BrokenPipeError:
            raise  # click exits quietly when the reader of a pipe has gone
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamact")
def main() -> None:
    """Tells what people are doing from tracker output alone."""
    # Searching the many objects of numba and polars for cycles, while they load and again at
    # exit, would take a third of a short run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    compiling = logging.getLogger("streamact.compiling")
    compiling.handlers, compiling.propagate = [_Echo()], False
    compiling.setLevel(logging.INFO)
