"""Compilation with numba, behind a disk cache that cannot go stale."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable
from platformdirs import user_cache_path


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # numba picks a function's cache folder from this setting at the moment it is decorated.
    chosen = numba.config.CACHE_DIR
    root = Path(chosen) if chosen else user_cache_path("streamact")
    numba.config.CACHE_DIR = str(root / _fingerprint(Path(inspect.getfile(function)).parent))
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))
    finally:
        numba.config.CACHE_DIR = chosen


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that kernels call and that allocates nothing.

    Without numba's runtime, passing arrays costs no atomic reference counting, which would
    otherwise outweigh the arithmetic of a small function. No entry from Python is built, which
    halves the time to compile; called from Python, it runs as plain Python.
    """
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))


@cache
def _fingerprint(package: Path) -> str:
    """Identify the code that a package's kernels are built from.

    numba notices edits only in the file that defines a kernel, not in its callees' files, so
    each version of a package gets a folder of its own. Kernels call nothing in other packages.
    """
    digest = hashlib.sha256(f"{numba.config.BOUNDSCHECK}".encode())
    for source in (Path(__file__), *sorted(package.glob("*.py"))):
        digest.update(source.read_bytes())
    return f"{package.name}-{digest.hexdigest()[:16]}"
