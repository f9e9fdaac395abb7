"""The machine code between Python and a kernel: it checks the arguments, and lets go of the GIL.

Numba's own wrapper needs Numba to be loaded. This one calls only Python's stable C interface.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from plainleaf.compiled.linking import CONSTANTS

_INT, _LONG, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_SIZE, _OBJECT = cgutils.intp_t, cgutils.voidptr_t

# NumPy's PyArrayObject, and the flags in it.
_HEAD = ir.ArrayType(ir.IntType(8), object.__basicsize__)
_ARRAY_FIELDS = {
    "head": _HEAD,
    "data": _OBJECT,
    "rank": _INT,
    "shape": _SIZE.as_pointer(),
    "strides": _SIZE.as_pointer(),
    "base": _OBJECT,
    "dtype": _OBJECT,
    "flags": _INT,
}
_ORDER_FLAGS = {"C": 1, "F": 2, "A": 0}
_EQUAL = 2  # Py_EQ


class CallWrapper:
    """Builds `name(constants, arguments)` in `module`, around a kernel that Numba has compiled."""

    def __init__(self, name: str, compiled: Any) -> None:
        self.context, description = compiled.target_context, compiled.fndesc
        self.module = self.context.create_module(name)
        function = ir.Function(self.module, ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT]), name)
        self.constants, arguments = function.args
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        self.next_dtype = len(CONSTANTS)
        self.refusal = function.append_basic_block()
        with builder.goto_block(self.refusal):
            self._call("PyErr_Clear", ir.VoidType())
            builder.ret(self._build("O", self._constant(NotImplemented)))

        values = self._members(arguments, description.argtypes)
        self._require(cgutils.is_null(builder, self._call("PyErr_Occurred", _OBJECT)))
        thread = self._call("PyEval_SaveThread", _OBJECT)
        status, result = self.context.call_conv.call_function(
            builder,
            self.context.declare_function(self.module, description),
            description.restype,
            description.argtypes,
            values,
        )
        self._call("PyEval_RestoreThread", ir.VoidType(), thread)
        with builder.if_then(status.is_error):
            message = self._text(f"The kernel {description.qualname} raised an error.")
            self._call("PyErr_SetString", ir.VoidType(), self._constant(RuntimeError), message)
            builder.ret(_OBJECT(None))
        builder.ret(self._to_python(result, description.restype))

    def _from_python(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return self._array(value, kind)
        if isinstance(kind, types.BaseTuple):
            return self.context.make_tuple(self.builder, kind, self._members(value, kind))
        if kind == types.boolean:
            return self.builder.icmp_signed(
                ">", self._call("PyObject_IsTrue", _INT, value), _INT(0)
            )
        if kind == types.int64:
            return self._call("PyLong_AsLongLong", _LONG, value)
        return self._call("PyFloat_AsDouble", _DOUBLE, value)

    def _members(self, values: Any, kinds: Any) -> list[Any]:
        self._require_equal(self._call("PyTuple_Size", _SIZE, values), len(kinds))
        return [self._from_python(self._item(values, k), kind) for k, kind in enumerate(kinds)]

    def _array(self, value: Any, kind: Any) -> Any:
        builder = self.builder
        is_array = self._call("PyObject_IsInstance", _INT, value, self._constant(np.ndarray))
        self._require_equal(is_array, 1)
        layout = ir.LiteralStructType(_ARRAY_FIELDS.values())
        found = builder.load(builder.bitcast(value, layout.as_pointer()))
        field = {name: builder.extract_value(found, k) for k, name in enumerate(_ARRAY_FIELDS)}

        dtypes = field["dtype"], self._item(self.constants, self.next_dtype)
        self.next_dtype += 1
        self._require_equal(self._call("PyObject_RichCompareBool", _INT, *dtypes, _INT(_EQUAL)), 1)
        self._require_equal(field["rank"], kind.ndim)
        flag = _ORDER_FLAGS[kind.layout]
        self._require_equal(builder.and_(field["flags"], _INT(flag)), flag)

        def by_axis(name: str) -> list[Any]:
            return [builder.load(builder.gep(field[name], [_SIZE(k)])) for k in range(kind.ndim)]

        array = self.context.make_array(kind)(self.context, builder)
        populate_array(
            array,
            data=builder.bitcast(field["data"], array.data.type),
            shape=by_axis("shape"),
            strides=by_axis("strides"),
            itemsize=self.context.get_abi_sizeof(self.context.get_data_type(kind.dtype)),
            meminfo=None,
        )
        return array._getvalue()

    def _to_python(self, value: Any, kind: Any) -> Any:
        builder = self.builder
        if kind == types.none:
            return self._build("")
        if isinstance(kind, types.BaseTuple):
            members = [
                self._to_python(builder.extract_value(value, k), member)
                for k, member in enumerate(kind)
            ]
            return self._build(f"({'N' * len(members)})", *members)
        if isinstance(kind, types.Boolean):
            return self._call("PyBool_FromLong", _OBJECT, builder.zext(value, _LONG))
        if isinstance(kind, types.Integer):
            whole = self.context.cast(builder, value, kind, types.int64)
            return self._build("L" if kind.signed else "K", whole)
        if isinstance(kind, types.Float):
            return self._build("d", self.context.cast(builder, value, kind, types.float64))
        raise TypeError(f"A kernel returns nothing, a number or a tuple of numbers, not {kind}.")

    def _require(self, condition: Any) -> None:
        passed = self.builder.append_basic_block()
        self.builder.cbranch(condition, passed, self.refusal)
        self.builder.position_at_end(passed)

    def _require_equal(self, value: Any, expected: int) -> None:
        self._require(self.builder.icmp_signed("==", value, value.type(expected)))

    def _constant(self, constant: object) -> Any:
        return self._item(self.constants, CONSTANTS.index(constant))

    def _item(self, values: Any, position: int) -> Any:
        return self._call("PyTuple_GetItem", _OBJECT, values, _SIZE(position))

    def _text(self, text: str) -> Any:
        return self.context.insert_const_string(self.module, text)

    def _build(self, pattern: str, *values: Any) -> Any:
        prototype = ir.FunctionType(_OBJECT, [_OBJECT], var_arg=True)
        function = cgutils.get_or_insert_function(self.module, prototype, "Py_BuildValue")
        return self.builder.call(function, [self._text(pattern), *values])

    def _call(self, name: str, returns: Any, *values: Any) -> Any:
        prototype = ir.FunctionType(returns, [value.type for value in values])
        return self.builder.call(
            cgutils.get_or_insert_function(self.module, prototype, name), values
        )
