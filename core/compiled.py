"""How functions are compiled. Importing this imports Numba, so the serving path never does."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: bool) -> Function:
    jit = cast(Any, numba.njit)(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))


def kernel(function: Function) -> Function:
    """Called from Python. It releases the GIL, and its machine code is kept on disk."""
    return _compile(function, nogil=True, cache=True)


def package_kernel(function: Function) -> Function:
    """A kernel that calls into the other files of its folder.

    Numba would notice a change to the kernel's own file only. It names the cached code after the
    function, so the name carries a digest of them all.
    """
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    function.__qualname__ += f"_{digest[:12]}"
    return kernel(function)


def step(function: Function) -> Function:
    """Called from a kernel. It cannot allocate, and so counts no references, which threads that
    share an array would fight over."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A step that is called too often to pay for passing its arguments."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
