"""Compilation with numba, behind a disk cache that cannot go stale."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable
from platformdirs import user_cache_path

from streamact.core.compiled.progress import log_progress

log_progress()

# Compiled code imports names, never modules, so this finds all that it depends on.
_IMPORT = re.compile(r"^from (streamact[\w.]*) import", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # numba picks a function's cache folder from this setting at the moment it is decorated.
    chosen = numba.config.CACHE_DIR
    root = Path(chosen) if chosen else user_cache_path("streamact")
    numba.config.CACHE_DIR = str(root / _fingerprint(function.__module__))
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
    return cast(Function, register_jitable(_nrt=False, **_STEP_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step into each of its callers, since a call copies its tuples word by word."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_STEP_OPTIONS)(function))


def allocating_step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, and that makes arrays."""
    return cast(Function, register_jitable(_nrt=True, **_STEP_OPTIONS)(function))


def unchecked_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel whose arguments always have the types that they had at its first call.

    numba takes tens of microseconds to find the types of records and nested tuples.
    """
    compiled = kernel(function)
    if not isinstance(compiled, Dispatcher):  # It is plain Python under NUMBA_DISABLE_JIT.
        return compiled
    entry = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds a step's code until a kernel links it, and optimises and assembles none of it.

    numba would do both for each function together with all its callees, and so again for each
    level of calls. That is over half of the time that a first run spends compiling.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps a copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _StepCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), "step")


_STEP_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _StepCompiler}


@cache
def _fingerprint(module: str) -> str:
    """Identify the code that a module's kernels are built from.

    numba notices edits only in the file that defines a kernel, and not in the files of its callees
    and constants. So each version of a module and of all that it imports gets a folder of its own.
    """
    reached, frontier = {module}, [module]
    while frontier:
        imported = set(_IMPORT.findall(_source(frontier.pop()))) - reached
        reached |= imported
        frontier += imported
    digest = hashlib.sha256(f"{numba.config.BOUNDSCHECK}".encode())
    for name in sorted(reached):
        digest.update(_source(name).encode())
    return f"{module.rpartition('.')[2]}-{digest.hexdigest()[:16]}"


@cache
def _source(module: str) -> str:
    return Path(inspect.getfile(import_module(module))).read_text(encoding="utf-8")
