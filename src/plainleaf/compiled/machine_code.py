"""A kernel's compiled forms: found on disk if they are there, and otherwise compiled."""

import logging
import os
import threading
from contextlib import suppress
from functools import cache
from typing import Any, get_type_hints

from plainleaf.compiled.code_store import cache_folder, store_code, stored_code
from plainleaf.compiled.fingerprints import fingerprint
from plainleaf.compiled.kernel_marks import Kernel, python_form
from plainleaf.compiled.linking import Linked, link, outside_calls
from plainleaf.compiled.signatures import Signature, signature_of
from plainleaf.errors import PlainleafError

_lock = threading.RLock()


class CompiledKernel:
    """Called like the kernel. A signature that is not on disk is compiled when it is met."""

    def __init__(self, function: Kernel) -> None:
        self.function = function
        self._linked: dict[Signature, Linked | None] = {}  # None: it was not on disk
        self._calls: tuple[Linked, ...] = ()  # those found, for threads to read without the lock
        returned = get_type_hints(function).get("return")
        self._named_result = getattr(returned, "_make", None)

    def __call__(self, *arguments: Any, may_compile: bool = True) -> Any:
        for call in self._calls:
            result = call(arguments)
            if result is not NotImplemented:
                break
        else:
            linked = self._find(signature_of(self.function, arguments), may_compile)
            if linked is None:
                return python_form(self.function)(*arguments)
            result = linked(arguments)
            if result is NotImplemented:
                raise OverflowError(f"{self.function.__name__} was given too large a number.")
        return self._named_result(result) if self._named_result else result

    def without_compiling(self, *arguments: Any) -> Any:
        """Run compiled code if there is some, and otherwise the Python."""
        return self(*arguments, may_compile=False)

    def _find(self, signature: Signature, may_compile: bool) -> Linked | None:
        with _lock:
            if signature not in self._linked:
                self._linked[signature] = _loaded(self.function, signature)
            if self._linked[signature] is None and may_compile:
                self._linked[signature] = _compiled(self.function, signature)
            self._calls = tuple(filter(None, self._linked.values()))
            return self._linked[signature]


def _loaded(function: Kernel, signature: Signature) -> Linked | None:
    name = fingerprint(function, signature)
    code = stored_code(name)
    return link(name, code, signature) if code else None


def _compiled(function: Kernel, signature: Signature) -> Linked:
    _fill_empty_cache()
    if linked := _loaded(function, signature):
        return linked

    _announce()
    from plainleaf.compiled.numba_backend import compile_kernel

    name = fingerprint(function, signature)
    code = compile_kernel(name, function, signature)
    with suppress(OSError, PlainleafError):  # the cache only saves time
        store_code(name, code, cache_folder())
    if linked := link(name, code, signature):
        return linked
    raise RuntimeError(f"{name} calls a function that is missing, among {outside_calls(code)}.")


@cache
def _fill_empty_cache() -> None:
    """On a new computer, compile every feature at once. After an edit, only what is called."""
    from plainleaf.compiled.ahead import compile_in_parallel, variants

    every = variants()
    missing = [variant for variant in every if stored_code(variant.name) is None]
    with suppress(OSError):  # whatever is still missing afterwards is compiled in this process
        cache_folder().mkdir(parents=True, exist_ok=True)
        if len(missing) > len(every) / 2 and os.access(cache_folder(), os.W_OK):
            compile_in_parallel(missing, cache_folder())


@cache
def _announce() -> None:
    logging.getLogger("plainleaf").warning(
        "plainleaf is compiling code that it has not used on this computer before."
    )
