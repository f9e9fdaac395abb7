"""Finds every kernel that the package runs, and compiles those that are missing, on all cores."""

import ast
import os
import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from plainleaf.compiled.code_store import store_code, stored_code
from plainleaf.compiled.fingerprints import fingerprint
from plainleaf.compiled.kernel_marks import MARKED, Kernel
from plainleaf.compiled.signatures import Signature, declared_signatures
from plainleaf.threads import available_cores, run_all

_PACKAGE = Path(__file__).parents[1]


class Variant(NamedTuple):
    """A kernel with one of its signatures."""

    name: str  # the fingerprint
    function: Kernel
    signature: Signature


def entry_kernels() -> list[Kernel]:
    """The first argument of every call of `runnable` in the package's source."""
    found: list[Kernel] = []
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        if "runnable(" not in source or path.parent.name == "compiled":
            continue
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        module = import_module(".".join(parts).removesuffix(".__init__"))
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("runnable"):
                named: Any = module
                for attribute in ast.unparse(call.args[0]).split("."):
                    named = getattr(named, attribute, None)
                if not callable(named) or named not in MARKED:
                    raise TypeError(
                        f"{path}, line {call.lineno}: give `runnable` a kernel by a name from the "
                        "top of the module, so that it can be found and compiled ahead of time."
                    )
                found.append(named)
    return list(dict.fromkeys(found))


def variants() -> list[Variant]:
    return [
        Variant(fingerprint(function, signature), function, signature)
        for function in entry_kernels()
        for signature in declared_signatures(function)
    ]


def compile_in_parallel(wanted: list[Variant], folder: Path) -> list[str]:
    """Compile into `folder`, with a progress bar. Returns what any failed worker printed."""
    from tqdm import tqdm

    # Kernels of one folder call the same kernels, which one process need compile only once.
    groups = defaultdict(list)
    for variant in wanted:
        groups[variant.function.__module__.rpartition(".")[0]].append(variant.name)
    # Not multiprocessing: it would run the user's script again in each worker.
    command = [sys.executable, "-P", "-m", "plainleaf.compiled", "--into", str(folder), "--only"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(_PACKAGE.parent), *sys.path])}

    def work(names: list[str]) -> str:
        with subprocess.Popen(
            [*command, *names],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as worker:
            printed = []
            for line in worker.stdout or ():
                if line.strip() in names:
                    bar.update()
                else:
                    printed.append(line)
        return f"{''.join(printed)}Exit code {worker.returncode}." if worker.returncode else ""

    label = "Compiling plainleaf, once for this computer"
    layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}]"
    with tqdm(desc=label, total=len(wanted), bar_format=layout, leave=False) as bar:
        failures = run_all(work, groups.values(), available_cores())
    return [failure for failure in failures if failure]


def compile_here(names: list[str], folder: Path) -> None:
    """A worker's job. It prints each name when that is done."""
    from plainleaf.compiled.numba_backend import compile_kernel

    for variant in variants():
        if variant.name in names:
            store_code(variant.name, stored_code(variant.name) or compile_kernel(*variant), folder)
            print(variant.name, flush=True)


def fill(folder: Path) -> list[str]:
    """Put the code of every kernel in `folder`. Returns the reasons why any is not there."""
    faults = [
        f"{function.__module__}.{function.__name__} has an annotation that is not exact. "
        "See plainleaf/arrays.py."
        for function in entry_kernels()
        if not declared_signatures(function)
    ]
    missing = []
    for variant in variants():
        if code := stored_code(variant.name):
            store_code(variant.name, code, folder)
        else:
            missing.append(variant)
    return faults + (compile_in_parallel(missing, folder) if missing else [])
