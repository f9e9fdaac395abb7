"""Makes compiled code callable. This needs llvmlite, which loads ten times faster than Numba.

Code is a line that lists the outside functions it calls, and then an object file.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from plainleaf.compiled.signatures import Signature, array_types

# Called with the tuple of arguments. It gives NotImplemented if they are of other types.
Linked = Callable[[tuple[Any, ...]], Any]

_PROTOTYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
# The Python objects that the code needs. The dtype of each array follows them.
CONSTANTS = (NotImplemented, RuntimeError, np.ndarray)


def target_machine() -> Any:
    """This processor, with the options that Numba uses for it."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))  # a thread may be in a kernel at exit
    return engine


def outside_calls(code: bytes) -> list[str]:
    return code.partition(b"\n")[0].decode().split()


def link(name: str, code: bytes, signature: Signature) -> Linked | None:
    """The function in the code, or None if it calls something that this process lacks."""
    engine = _engine()
    if not all(map(llvm.address_of_symbol, outside_calls(code))):
        return None  # LLVM would end the process
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.partition(b"\n")[2]))
    engine.finalize_object()
    constants = (*CONSTANTS, *(array.dtype for array in array_types(signature)))
    return partial(_PROTOTYPE(engine.get_function_address(name)), constants)
