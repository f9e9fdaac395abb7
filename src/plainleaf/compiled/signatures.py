"""The types of a kernel's arguments: as its annotations declare them, and as a call gives them."""

import itertools
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np

from plainleaf.arrays import Dimensions
from plainleaf.compiled.kernel_marks import Kernel


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    rank: int
    order: str

    def __repr__(self) -> str:
        return f"{self.rank}-D {self.dtype} in order {self.order}"


class TupleType(NamedTuple):
    container: type  # tuple, or a named tuple
    members: tuple["ArgumentType", ...]

    def __repr__(self) -> str:
        fields = getattr(self.container, "_fields", "")
        return f"{self.container.__name__}{fields}{self.members}"


ArgumentType: TypeAlias = ArrayType | TupleType | type  # the last is int, float or bool
Signature: TypeAlias = tuple[ArgumentType, ...]

_ACCEPTED = {
    bool: (bool, np.bool_),
    int: (int, np.integer, np.bool_),
    float: (float, int, np.floating, np.integer),
}


@cache
def _hints(owner: Any) -> dict[str, Any]:
    """The annotations of a kernel's parameters, or of a named tuple's fields."""
    hints = get_type_hints(owner, include_extras=True)
    names = getattr(owner, "_fields", None)
    if names is None:
        names = owner.__code__.co_varnames[: owner.__code__.co_argcount]
    return {name: hints.get(name) for name in names}


@cache
def declared_signatures(function: Kernel) -> list[Signature]:
    """Every signature that the annotations allow. None, if one of them is not exact."""
    return list(itertools.product(*map(_declared, _hints(function).values())))


def _declared(hint: Any) -> list[ArgumentType]:
    if hint in (bool, int, float):
        return [hint]
    if hasattr(hint, "_fields") or get_origin(hint) is tuple:
        members = get_args(hint) or _hints(hint).values()
        choices = itertools.product(*map(_declared, members))
        return [TupleType(get_origin(hint) or hint, choice) for choice in choices]
    shape = Dimensions(1)
    if get_origin(hint) is Annotated:
        hint, shape = get_args(hint)[0], get_args(hint)[-1]
    dtype = shape.dtype or _element(hint)
    if dtype is None:
        return []
    return [ArrayType(np.dtype(dtype), shape.rank, order) for order in shape.orders]


def _element(hint: Any) -> type | None:
    """The np.float64 in NDArray[np.float64], which versions of NumPy nest differently."""
    while get_args(hint):
        hint = get_args(hint)[-1]
    return hint if isinstance(hint, type) and issubclass(hint, np.generic) else None


def signature_of(function: Kernel, arguments: tuple[Any, ...]) -> Signature:
    """The declared signature that suits a call, or else the arguments' own types."""
    hints = _hints(function).values()
    return tuple(_given(value, hint) for value, hint in zip(arguments, hints, strict=True))


def _given(value: Any, hint: Any) -> ArgumentType:
    if isinstance(value, np.ndarray):
        fits = {"C": value.flags.c_contiguous, "F": value.flags.f_contiguous, "A": True}
        wanted = get_args(hint)[-1].orders if get_origin(hint) is Annotated else ""
        order = next(order for order in wanted + "CFA" if fits[order])
        return ArrayType(value.dtype, value.ndim, order)
    if isinstance(value, tuple):
        hints = _hints(type(value)).values() if hasattr(value, "_fields") else get_args(hint)
        pairs = zip(value, itertools.chain(hints, itertools.repeat(None)), strict=False)
        return TupleType(type(value), tuple(_given(*pair) for pair in pairs))
    for scalar in (hint, bool, int, float):
        if isinstance(value, _ACCEPTED.get(scalar, ())):
            return scalar
    raise TypeError(f"A kernel takes arrays, numbers and tuples of them, not {value!r}.")


def array_types(signature: Signature) -> list[ArrayType]:
    """The arrays in a signature, from left to right."""
    found: list[ArrayType] = []
    for member in signature:
        if isinstance(member, ArrayType):
            found.append(member)
        elif isinstance(member, TupleType):
            found += array_types(member.members)
    return found


def require_declared(function: Kernel, arguments: tuple[Any, ...]) -> None:
    """Refuse a call for which nothing is compiled ahead of time."""
    signature = signature_of(function, arguments)
    if signature not in declared_signatures(function):
        raise TypeError(
            f"This call of {function.__module__}.{function.__name__} would make users wait for "
            "the compiler, because the annotations do not describe these arguments: "
            f"{'; '.join(_misfits(function, signature))}. Convert the argument, or annotate it "
            "with an exact name from plainleaf/arrays.py, such as Floats2D or Matrix."
        )


def _misfits(owner: Any, signature: Signature) -> list[str]:
    found = []
    for (name, hint), given in zip(_hints(owner).items(), signature, strict=True):
        if isinstance(given, TupleType) and given.container is hint:
            found += [f"{hint.__name__}.{fault}" for fault in _misfits(hint, given.members)]
        elif given not in _declared(hint):
            found.append(f"{name} is {given}")
    return found
