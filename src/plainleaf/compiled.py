"""Kernels: plain Python functions that Numba compiles once a job is big enough to repay it.

Importing Numba takes most of a second and a first compile takes several, so small jobs run the
very same source uncompiled. A kernel may call other kernels, in any module.

PLAINLEAF_KERNELS=compiled or =python fixes the form for a process, and `kernel_form` for a block.
"""

import logging
import os
import threading
import types
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.errors import PlainleafError

Function = TypeVar("Function", bound=Callable[..., Any])

# Uncompiled steps (of about a microsecond) that a process may run before it turns to Numba.
# Once they are spent, waiting has cost about as much as loading would have.
_steps_left = 400_000.0
_options: dict[Callable[..., Any], dict[str, bool]] = {}
_registered: set[Callable[..., Any]] = set()
_dispatchers: dict[Callable[..., Any], Any] = {}
_lock = threading.RLock()
_announced = False
_form = os.environ.get("PLAINLEAF_KERNELS") or "auto"


def kernel(function: Function) -> Function:
    """Mark a function that only uses the arrays it is given.

    Without Numba's reference counts, passing arrays is free and threads do not contend.
    """
    _options[function] = {"_nrt": False}
    return function


def inline_kernel(function: Function) -> Function:
    """Mark a kernel that is called from inner loops."""
    _options[function] = {"_nrt": False, "forceinline": True}
    return function


def runnable(function: Function, steps: float) -> Function:
    """The kernel in the form that suits a job of `steps` passes through its inner loop."""
    global _steps_left
    if _form not in ("auto", "compiled", "python"):
        raise PlainleafError(f"PLAINLEAF_KERNELS must be auto, compiled or python, not {_form!r}.")
    if _form == "python":
        return np.errstate(all="ignore")(function)
    if function in _dispatchers:
        return cast(Function, _dispatchers[function])
    if _form == "auto" and steps <= max(_steps_left, 200):
        _steps_left -= steps
        return np.errstate(all="ignore")(function)
    with _lock:
        _steps_left = min(_steps_left, 20_000)
        if function not in _dispatchers:
            _dispatchers[function] = _dispatcher(function)
    return cast(Function, _dispatchers[function])


@contextmanager
def kernel_form(form: str) -> Iterator[None]:
    """Run every kernel in the block as "compiled" or as "python", on all threads."""
    global _form
    before, _form = _form, form
    try:
        yield
    finally:
        _form = before


def add_lanes(table: Floats, row: Any, a: float, b: float, c: float, d: float) -> None:
    """Add four numbers to a row of a contiguous table. Compiled, it is one vector instruction."""
    table[row] += (a, b, c, d)


def kernel_matrix(x: Floats) -> Floats:
    """A contiguous, read-only view of `x`, so that Numba compiles for two layouts at most."""
    view = (x if x.flags.forc else np.ascontiguousarray(x)).view()
    view.flags.writeable = False
    return view


def _dispatcher(function: Callable[..., Any]) -> Any:
    import numba
    from numba.extending import register_jitable

    if not _dispatchers:
        _announce_compiles()
        _vectorise_add_lanes()
    for marked in _options.keys() - _registered:
        register_jitable(error_model="numpy", **_options[marked])(marked)
        _registered.add(marked)

    # Numba's cache misses edits to a callee in another file. Its files are named after the
    # function, so a name that carries a digest of every callee's source cannot go stale.
    named = types.FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{_source_digest(function):08x}"
    options = {"nogil": True, "error_model": "numpy", **_options[function]}
    try:
        return numba.njit(cache=True, **options)(named)
    except RuntimeError:  # no folder is writable, so every process compiles for itself
        return numba.njit(**options)(named)


def _source_digest(function: Callable[..., Any]) -> int:
    reached, waiting = {function}, [function]
    while waiting:
        caller = waiting.pop()
        for name in caller.__code__.co_names:
            callee = caller.__globals__.get(name)
            if callable(callee) and callee in _options and callee not in reached:
                reached.add(callee)
                waiting.append(callee)
    files = sorted({callee.__code__.co_filename for callee in reached})
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in files))


def _announce_compiles() -> None:
    from numba.core import event

    def on_start(_: object, started: Any) -> None:
        global _announced
        if not _announced and started.data["dispatcher"] in _dispatchers.values():
            _announced = True
            logging.getLogger("plainleaf").warning(
                "plainleaf is compiling code that it has not used here before. This happens once."
            )

    methods = {"on_start": on_start, "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), methods)())


def _vectorise_add_lanes() -> None:
    """Numba turns off the compiler pass that would join the four additions, so join them here."""
    from llvmlite import ir
    from numba import types as numba_types
    from numba.extending import lower_builtin, type_callable

    def typer(_: object) -> Callable[..., Any]:
        return lambda table, row, a, b, c, d: numba_types.none

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, row, *terms = arguments
        lanes = ir.VectorType(ir.DoubleType(), 4)
        data = context.make_array(signature.args[0])(context, builder, table).data
        index = context.cast(builder, row, signature.args[1], numba_types.intp)
        address = builder.gep(builder.bitcast(data, lanes.as_pointer()), [index])
        vector = ir.Constant(lanes, ir.Undefined)
        for lane, term in enumerate(terms):
            vector = builder.insert_element(vector, term, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)
        return context.get_dummy_value()

    type_callable(add_lanes)(typer)
    doubles = [numba_types.float64] * 4
    lower_builtin(add_lanes, numba_types.Array, numba_types.Integer, *doubles)(lower)
