"""The `plainleaf` program."""

import atexit
import gc


def run() -> None:
    # Collecting garbage would take a tenth of a short command: importing makes many objects that
    # all stay alive, and the last collection is wasted on a process that is ending.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from plainleaf.cli import main

    main(prog_name="plainleaf")


if __name__ == "__main__":
    run()
