"""The `plainleaf` program."""

import atexit
import gc
import io
import sys


def run() -> None:
    # Collecting garbage would take a tenth of a short command: importing makes many objects that
    # all stay alive, and the last collection is wasted on a process that is ending.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Redirected output is a file, and must not depend on the system's code page or line endings.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    from plainleaf.cli import main

    main(prog_name="plainleaf")


if __name__ == "__main__":
    run()
