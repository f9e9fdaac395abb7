"""Compiles a kernel with Numba, to code that then runs without Numba."""

from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.extending import register_jitable

from plainleaf.compiled.call_wrapper import CallWrapper
from plainleaf.compiled.kernel_marks import MARKED, Kernel
from plainleaf.compiled.lanes_backend import define_lanes
from plainleaf.compiled.linking import target_machine
from plainleaf.compiled.signatures import ArgumentType, ArrayType, Signature, TupleType

# Without Numba's reference counts, passing arrays is free and threads do not contend.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}

_registered: set[Kernel] = set()


def compile_kernel(name: str, function: Kernel, signature: Signature) -> bytes:
    """Code for `linking.link`, in which `name` is the only function that can be seen."""
    for marked in MARKED.keys() - _registered:
        register_jitable(forceinline=MARKED[marked], **_OPTIONS)(marked)
        _registered.add(marked)
    argument_types = tuple(map(_numba_type, signature))
    dispatcher = numba.njit([argument_types], **_OPTIONS)(function)

    compiled = dispatcher.overloads[argument_types]
    module = compiled.library.get_function(compiled.fndesc.llvm_func_name).module.clone()
    wrapper = CallWrapper(name, compiled)
    module.link_in(llvm.parse_assembly(str(wrapper.module)))
    outside = []
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == name or symbol.name.startswith("llvm."):
            continue
        if symbol.is_declaration:
            outside.append(symbol.name)
        else:
            symbol.linkage = "internal"  # or it could stand in for another kernel's namesake
    module.verify()
    return " ".join(outside).encode() + b"\n" + bytes(target_machine().emit_object(module))


def _numba_type(given: ArgumentType) -> Any:
    if isinstance(given, ArrayType):
        return types.Array(numba.from_dtype(given.dtype), given.rank, given.order)
    if isinstance(given, TupleType):
        members = [_numba_type(member) for member in given.members]
        return types.BaseTuple.from_types(members, given.container)
    return _SCALARS[given]


define_lanes()
