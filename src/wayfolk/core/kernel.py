"""The one way that functions are compiled with Numba."""

import platform
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

if platform.machine().lower() in ("x86_64", "amd64"):
    # Or LLVM turns `min` and the like back into branches, which in a search the processor cannot foresee.
    llvmlite.binding.set_option("wayfolk", "--x86-cmov-converter=false")


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and let other threads run meanwhile."""
    return _compiled(function)


def in_place_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so need not count references, which costs much in an inner loop."""
    return _compiled(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """Let kernels call this function. It compiles faster than a kernel, and from Python is plain Python.

    It can make no arrays.
    """
    return cast(Function, register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function))


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # A container may have no folder to write to. With NUMBA_DISABLE_JIT, there is nothing to keep.
    with suppress(RuntimeError, AttributeError):
        compiled.enable_caching()
    return cast(Function, compiled)
