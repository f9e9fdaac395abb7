"""A name for compiled code that changes whenever the code would, and at no other time.

It covers what a kernel does, but not its path, line numbers or comments, so copies of the
package share compiled code and an edit recompiles only the kernels that it reaches.
"""

import enum
import hashlib
import os
import sys
import types
from collections.abc import Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import numpy as np

from plainleaf.compiled.kernel_marks import MARKED, Kernel
from plainleaf.compiled.signatures import Signature

_COMPILER_FILES = ("numba_backend.py", "lanes_backend.py", "call_wrapper.py")
_COMPILER_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")


def fingerprint(function: Kernel, signature: Signature) -> str:
    digest = _digest((platform_facts(), _source_digest(function), signature))
    return f"{function.__name__.lstrip('_')}-{digest}"


@cache
def platform_facts() -> tuple[object, ...]:
    """Everything but the kernel that compiled code is made for, or made by."""
    import llvmlite
    import llvmlite.binding as llvm

    return (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
        sys.version_info[:2],
        EXTENSION_SUFFIXES[0],  # names the interpreter's binary interface
        np.__version__.partition(".")[0],  # arrays are laid out alike within a major version
        llvmlite.__version__,  # each release of Numba has its own
        [os.environ.get(name) for name in _COMPILER_SETTINGS],
        _digest([Path(__file__).with_name(name).read_bytes() for name in _COMPILER_FILES]),
    )


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@cache
def _source_digest(function: Kernel) -> str:
    facts = _code_facts(function.__code__, function)
    return _digest((MARKED[function], _described(function.__defaults__), list(facts)))


def _code_facts(code: types.CodeType, function: Kernel) -> Iterator[object]:
    """The instructions, and the value of each global name, which Numba freezes into the code."""
    yield code.co_code, code.co_names, code.co_varnames, code.co_argcount
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_facts(constant, function)
        elif not isinstance(constant, str) or constant != function.__doc__:
            yield constant
    for name in code.co_names:
        value = function.__globals__.get(name)
        if value is function:
            continue
        yield _described(value)
        if isinstance(value, types.ModuleType) and value.__name__.startswith("plainleaf"):
            yield [_described(vars(value).get(attribute)) for attribute in code.co_names]


def _described(value: Any) -> object:
    if isinstance(value, types.FunctionType) and value in MARKED:
        return _source_digest(value)
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_described(member) for member in value]
    if isinstance(value, enum.EnumType):
        return repr(dict(value.__members__))
    if isinstance(value, int | float | str | np.generic | np.dtype | enum.Enum):
        return repr(value)
    # A module, function or class. A named tuple is built by position and read by name.
    return [getattr(value, fact, None) for fact in ("__name__", "_fields", "_field_defaults")]
