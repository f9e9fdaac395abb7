"""The decorators that make a function a kernel."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

Kernel: TypeAlias = Callable[..., Any]
Function = TypeVar("Function", bound=Kernel)

# Every kernel imported so far, and whether it is to be inlined.
MARKED: dict[Kernel, bool] = {}


def kernel(function: Function) -> Function:
    """Mark a function that only uses the arrays it is given, and allocates none."""
    MARKED[function] = False
    return function


def inline_kernel(function: Function) -> Function:
    """Mark a kernel that is called from inner loops."""
    MARKED[function] = True
    return function


def python_form(function: Kernel) -> Kernel:
    """The kernel as it is, and as quiet about overflow and division by zero as compiled code."""
    return np.errstate(all="ignore")(function)
