"""How functions are compiled. Importing this imports Numba, so the serving path never does."""

import hashlib
from collections.abc import Callable
from functools import singledispatch
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from whytree.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: bool | str) -> Function:
    jit = cast(Any, numba.njit)(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))


def kernel(function: Function) -> Function:
    """Called from Python. It releases the GIL, and its machine code is kept on disk."""
    return _cached(function, [Path(function.__code__.co_filename)])


def package_kernel(function: Function) -> Function:
    """A kernel that calls into the other files in and below its folder."""
    return _cached(function, sorted(Path(function.__code__.co_filename).parent.rglob("*.py")))


def _cached(function: Function, sources: list[Path]) -> Function:
    """Numba would notice a change to the kernel's own file only. It names the cached code after the
    function, so the name carries a digest of its sources, and of the options in this file."""
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in (*sources, Path(__file__))))
    function.__qualname__ += f"_{digest.hexdigest()[:12]}"
    compiled = _compile(function, nogil=True)
    cast(Any, compiled)._cache = KernelCache(function, tuple(sources))
    return compiled


def step(function: Function) -> Function:
    """Called from a kernel. It cannot allocate, and so counts no references, which threads that
    share an array would fight over."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A step that is called too often to pay for passing its arguments."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def slicer(function: Function) -> Function:
    """An inline step that returns part of an array, which Numba allows only by pasting it into its caller."""
    return _compile(function, no_cpython_wrapper=True, inline="always")


def by_type(default: Callable[..., Any]) -> Any:
    """An inline step with a version for each NamedTuple that its first argument may be, as
    `singledispatch` has. The choice is made when the caller compiles, so only what is used compiles."""
    generic = singledispatch(default)
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    register = cast(Any, overload)(generic, jit_options=options, strict=False)
    register(lambda *types: generic.dispatch(types[0].instance_class))
    return generic


@cast(Any, intrinsic)
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0])
        stride = cgutils.unpack_tuple(builder, data.strides)[0]
        offset = builder.mul(context.cast(builder, arguments[1], index, numba.intp), stride)
        address = cgutils.pointer_add(builder, data.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        # For reading, into every level, and of data.
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, index), generate


@cast(Any, intrinsic)
def add_four(_context: Any, cells: Any, amounts: Any) -> Any:
    """Adds a tuple of four floats to the first four of `cells`, which must lie side by side."""
    if cells != numba.float64[::1] or amounts != numba.types.UniTuple(numba.float64, 4):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        place = builder.bitcast(
            context.make_array(cells)(context, builder, arguments[0]).data, four.as_pointer()
        )
        added = ir.Constant(four, ir.Undefined)
        for each in range(4):
            added = builder.insert_element(
                added, builder.extract_value(arguments[1], each), ir.IntType(32)(each)
            )
        builder.store(builder.fadd(builder.load(place, align=8, typ=four), added), place, align=8)

    return numba.void(cells, amounts), generate


@cast(Any, intrinsic)
def count_ones(_context: Any, bits: Any) -> Any:
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])
