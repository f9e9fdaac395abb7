"""Teaches Numba the functions in `lanes.py`. Its compiler does not find them by itself."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from plainleaf.compiled.lanes import lanes_at, lanes_of, set_lanes


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


def _model(manager: Any, kind: LanesType) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, 4))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table_type, row_type = signature.args[:2]
    data = context.make_array(table_type)(context, builder, arguments[0]).data
    lanes = context.get_value_type(LanesType(table_type.dtype))
    row = context.cast(builder, arguments[1], row_type, types.intp)
    return builder.gep(builder.bitcast(data, lanes.as_pointer()), [row])


def _gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    for lane, (value, kind) in enumerate(zip(arguments, signature.args, strict=True)):
        value = context.cast(builder, value, kind, signature.return_type.dtype)
        lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
    return lanes


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


def _extract(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        prefix = "f" if signature.return_type.dtype == types.float64 else ""
        return getattr(builder, prefix + instruction)(*arguments)

    return lower


def _define(function: Any, result: Any, lower: Any, *argument_types: Any) -> None:
    type_callable(function)(lambda _: result)
    lower_builtin(function, *argument_types)(lower)


def _of_both(one: Any, other: Any) -> Any:
    return one if isinstance(one, LanesType) and one == other else None


def _of_one_lane(lanes: Any, lane: Any) -> Any:
    return lanes.dtype if isinstance(lanes, LanesType) else None


def define_lanes() -> None:
    register_model(LanesType)(_model)
    row = (types.Array, types.Integer)
    _define(
        lanes_of, lambda a, b, c, d: LanesType(types.unliteral(a)), _gather, *[types.Number] * 4
    )
    _define(lanes_at, lambda table, row: LanesType(table.dtype), _load, *row)
    _define(set_lanes, lambda table, row, lanes: types.none, _store, *row, LanesType)
    _define(operator.getitem, _of_one_lane, _extract, LanesType, types.Integer)
    _define(operator.add, _of_both, _arithmetic("add"), LanesType, LanesType)
    _define(operator.sub, _of_both, _arithmetic("sub"), LanesType, LanesType)
