"""Kernels: plain Python functions that run as machine code when a job is big enough to repay it.

A kernel may call other kernels, in any module. Python code calls one through `runnable`, and then
its annotations must be exact (see `arrays.py`), since they say what to compile ahead of time.
docs/install.md tells how the code is made, shipped and cached.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.compiled.kernel_marks import (
    Function,
    Kernel,
    inline_kernel,
    kernel,
    python_form,
)
from plainleaf.compiled.lanes import Lanes, add_lanes, lanes_at, lanes_of, set_lanes
from plainleaf.errors import PlainleafError

if TYPE_CHECKING:
    from plainleaf.compiled.machine_code import CompiledKernel

__all__ = [
    "Lanes",
    "add_lanes",
    "inline_kernel",
    "kernel",
    "kernel_form",
    "kernel_matrix",
    "lanes_at",
    "lanes_of",
    "runnable",
    "set_lanes",
]

# A step takes about a microsecond in Python. A process runs this many before it loads compiled
# code, by when waiting has cost about as much as loading; and this many before it compiles any.
_STEPS_BEFORE_LOADING = 20_000
_STEPS_BEFORE_COMPILING = 6_000_000

_form = os.environ.get("PLAINLEAF_KERNELS") or "auto"
if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
    _form = "python"
_steps_run = 0.0
_compiled: dict[Kernel, "CompiledKernel"] = {}


def runnable(function: Function, steps: float) -> Function:
    """The kernel in the form that suits a job of `steps` passes through its inner loop."""
    if _form == "auto":
        chosen = _quickest_form(function, steps)
    elif _form == "compiled":
        chosen = _compiled_form(function)
    elif _form == "python":
        chosen = python_form(function)
    elif _form == "strict":
        chosen = _strict_form(function, steps)
    else:
        raise PlainleafError(
            f"PLAINLEAF_KERNELS must be auto, compiled, python or strict, not {_form!r}."
        )
    return cast(Function, chosen)


@contextmanager
def kernel_form(form: str) -> Iterator[None]:
    """Within the block, and on all threads, act as if PLAINLEAF_KERNELS were `form`."""
    global _form
    before, _form = _form, form
    try:
        yield
    finally:
        _form = before


def kernel_matrix(x: Floats) -> Floats:
    """A read-only view of `x`, or of a copy, in one of the two orders that `Matrix` allows."""
    view = (x if x.flags.forc else np.ascontiguousarray(x)).view()
    view.flags.writeable = False
    return view


def _quickest_form(function: Kernel, steps: float) -> Kernel:
    global _steps_run
    _steps_run += steps
    if _steps_run <= _STEPS_BEFORE_LOADING:
        return python_form(function)
    if _steps_run <= _STEPS_BEFORE_COMPILING:
        return _compiled_form(function).without_compiling
    return _compiled_form(function)


def _strict_form(function: Kernel, steps: float) -> Kernel:
    """For tests: the form depends on the job alone, and each call must fit the annotations."""
    from plainleaf.compiled.signatures import require_declared

    chosen = _compiled_form(function) if steps > 2_000 else python_form(function)

    def checked(*arguments: Any) -> Any:
        require_declared(function, arguments)
        return chosen(*arguments)

    return checked


def _compiled_form(function: Kernel) -> "CompiledKernel":
    if function not in _compiled:
        from plainleaf.compiled.machine_code import CompiledKernel

        _compiled.setdefault(function, CompiledKernel(function))
    return _compiled[function]
